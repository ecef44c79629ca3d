//! Accounts, links and tokens, on both databases.

use deskside_protocol::Role;
use deskside_signaling::storage::*;

use crate::storage::{Db, at, first, on_both};
use crate::support::names;

const WEEK: i64 = 7 * 24 * 3600;

fn change(home: Home) -> PeopleChange {
    PeopleChange { org: home.org, by: None, at: at(0) }
}

fn login(email: &str) -> LoginChange {
    let (name, password_hash) = (Some("Ada".into()), Some("hash".into()));
    LoginChange { name, email: Some(email.into()), password_hash, identity: None }
}

#[tokio::test]
async fn a_link_works_once_and_for_a_week_and_an_address_names_one_account() {
    on_both(async |Db { store, home, .. }| {
        let other = store.add_organization(&names(), at(0)).await.unwrap();
        let [ours, theirs, reset] = ["a", "b", "c"].map(TokenHash::of);
        let newcomer = Invited::Newcomer { role: Role::Admin, email: None };
        store.invite(&change(home), newcomer.clone(), &ours).await.unwrap().unwrap();
        let id = store.invite(&change(other), newcomer, &theirs).await.unwrap().unwrap().id;
        let accept = async |hash: &TokenHash, login: LoginChange, second| {
            store.accept_invitation(hash, &login, at(second)).await.unwrap().map(|it| it.user)
        };
        assert_eq!(accept(&ours, login("a@b"), WEEK).await, Err(Declined::CodeExpired));
        assert!(store.invitations(home.org, first(9), at(WEEK)).await.unwrap().items.is_empty());
        let user = accept(&ours, login("a@b"), WEEK - 1).await.unwrap();
        assert_eq!(accept(&ours, login("c@d"), 0).await, Err(Declined::CodeUsed));
        assert_eq!(accept(&theirs, login("a@b"), 0).await, Err(Declined::EmailTaken));
        assert_eq!(store.people(other.org, first(9)).await.unwrap().items.len(), 1);
        for (org, found) in [(home, false), (other, true)] {
            let withdrawn = store.withdraw_invitation(&change(org), id, &Role::ALL).await;
            assert_eq!(withdrawn.unwrap(), Ok(found));
        }

        store.invite(&change(home), Invited::Person(user), &reset).await.unwrap().unwrap();
        let identity = LoginChange { identity: Some(Some("issuer ada".into())), ..<_>::default() };
        assert_eq!(accept(&reset, identity.clone(), 24 * 3600).await, Err(Declined::CodeExpired));
        assert_eq!(accept(&reset, identity.clone(), 1).await, Ok(user));
        let found = store.login_by_identity("issuer ada").await.unwrap().unwrap();
        assert_eq!((found.member.role, found.password_hash), (Role::Admin, None));
        assert!(!store.has_passwords().await.unwrap());
        let second = store.change_login(&change(other), other.owner, &identity, None).await;
        assert_eq!(second.unwrap(), Err(Declined::IdentityTaken));
    })
    .await;
}

#[tokio::test]
async fn of_two_owners_who_remove_each_other_one_stays_and_has_the_nodes() {
    on_both(async |Db { store, home, .. }| {
        let change = change(home);
        let second = store.add_person(&change, "Second", Role::Member).await.unwrap().unwrap().id;
        let demoted = store.set_role(&change, home.owner, Role::Admin).await.unwrap();
        assert_eq!(demoted, Err(Declined::LastOwner));
        store.set_role(&change, second, Role::Owner).await.unwrap().unwrap();
        let remove = |id| store.remove_person(&change, id, &Role::ALL);
        let (one, two) = tokio::try_join!(remove(home.owner), remove(second)).unwrap();
        assert!(one.is_ok() != two.is_ok());
        let left = store.owners(home.org).await.unwrap()[0].id;
        assert_eq!(store.first_owner().await.unwrap(), Some((home.org, left)));
        assert_eq!(store.node(home.org, home.node).await.unwrap().unwrap().owner, left);
        let seen = store.sessions_seen_by(home.org, left, None, first(9)).await.unwrap();
        assert!(seen.items.is_empty());
    })
    .await;
}

#[tokio::test]
async fn api_tokens_are_bounded_and_a_cookie_goes_with_its_token() {
    on_both(async |Db { store, home, .. }| {
        let (change, Home { org, owner, .. }) = (change(home), home);
        for n in 0..=MAX_API_TOKENS {
            let hash = TokenHash::of(&n.to_string());
            let added = store.add_api_token(&change, owner, "CI", &hash).await.unwrap();
            assert_eq!(added.err(), (n == MAX_API_TOKENS).then_some(Declined::TooManyTokens));
        }
        let oldest = store.api_tokens(owner, first(99)).await.unwrap().items.pop().unwrap();
        let [token, cookie] = ["0", "cookie"].map(TokenHash::of);
        let sign_in = async || {
            let (kind, subject) = (TokenKind::Cookie, owner.to_string());
            let new = NewToken { org, kind, subject, label: "test", expires: None, keep: 9 };
            store.add_cookie_for_token(&cookie, new, &token, at(0)).await.unwrap()
        };
        assert!(sign_in().await);
        let voided = store.revoke_api_token(&change, owner, oldest.id).await.unwrap();
        assert_eq!(voided, [token.clone(), cookie.clone()]);
        assert!(!sign_in().await);
        assert_eq!(store.token(&cookie, at(0)).await.unwrap(), None);
    })
    .await;
}
