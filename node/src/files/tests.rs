use std::fs;
use std::io::{Read, Write};

use super::root::Root;

#[cfg(unix)]
#[test]
fn no_path_reads_or_changes_anything_outside_the_root() {
    use std::os::unix::fs::symlink;

    const NAMES: [&str; 10] =
        ["", ".", "..", "up", "whole", "direct", "loop", "in", "secret", "files"];
    let mut random = fastrand::Rng::with_seed(5);
    let mut read = 0;
    for _ in 0..20 {
        let outside = tempfile::tempdir().unwrap();
        let (secret, inside) = (outside.path().join("secret"), outside.path().join("files"));
        fs::write(&secret, "theirs").unwrap();
        fs::create_dir_all(inside.join("in")).unwrap();
        fs::write(inside.join("secret"), "ours").unwrap();
        symlink("..", inside.join("up")).unwrap();
        symlink("../..", inside.join("in/up")).unwrap();
        symlink(outside.path(), inside.join("whole")).unwrap();
        symlink("../secret", inside.join("direct")).unwrap();
        symlink("loop", inside.join("loop")).unwrap();
        let root = Root::open(&inside, None).unwrap();
        for _ in 0..50 {
            let names = (0..random.usize(1..4)).map(|_| NAMES[random.usize(..NAMES.len())]);
            let path = names.collect::<Vec<_>>().join("/");
            if let Ok((mut file, _)) = root.read(&path) {
                let mut text = String::new();
                file.read_to_string(&mut text).unwrap();
                assert_eq!(text, "ours", "{path}");
                read += 1;
            }
            let listed = root.list(&path, None, 100).map(|list| list.items).unwrap_or_default();
            assert!(listed.iter().all(|entry| entry.size != "theirs".len() as u64), "{path}");
            if random.bool() {
                let _ = root.delete(&path);
            } else if let Ok((draft, mut file)) = root.draft(&path) {
                file.write_all(b"ours").unwrap();
                draft.commit().unwrap();
            }
            assert_eq!(fs::read_to_string(&secret).unwrap(), "theirs", "{path}");
            assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 2, "{path}");
        }
    }
    assert!(read > 0);
}

#[test]
fn an_upload_that_is_given_up_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a"), "old").unwrap();
    let root = Root::open(folder.path(), None).unwrap();
    assert!(root.draft("folder/").is_err());
    let (draft, mut file) = root.draft("a").unwrap();
    file.write_all(b"half of the new").unwrap();
    assert_eq!(root.list("", None, 10).unwrap().items.len(), 1);
    drop((file, draft));
    assert_eq!(fs::read_to_string(folder.path().join("a")).unwrap(), "old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
