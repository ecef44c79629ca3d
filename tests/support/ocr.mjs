import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { findProgram } from "./browsers.mjs";
import { temporaryFolder } from "./scope.mjs";

function run(program, args, input) {
  const options = { env: { ...process.env, OMP_THREAD_LIMIT: "1" }, maxBuffer: 64 << 20 };
  const running = promisify(execFile)(findProgram(program), args, options);
  running.child.stdin.end(input);
  return running;
}

/** The text in a PNG or JPEG file's bytes, with one space between words. */
export async function ocr(image) {
  // Sparse text: a page is not a column of prose.
  const { stdout } = await run("tesseract", ["stdin", "stdout", "--psm", "11"], image);
  return stdout.replace(/\s+/g, " ").trim();
}

/** Saves a recording's file, as far as it has come, and gives its path. */
export async function download(scope, desk, id) {
  const response = await desk.fetch(`/api/v1/recordings/${id}/file`);
  assert.equal(response.status, 200);
  const path = join(await temporaryFolder(scope), "recording");
  await writeFile(path, Buffer.from(await response.arrayBuffer()));
  return path;
}

/** Decodes a video to its end, and fails if ffprobe has any complaint. */
export async function probe(path) {
  const entries = "format=duration:stream=codec_name,width,height,nb_read_frames";
  const flags = ["-v", "warning", "-count_frames", "-show_entries", entries, "-of", "json"];
  const { stdout, stderr } = await run("ffprobe", [...flags, path]);
  assert.equal(stderr, "");
  const { streams, format } = JSON.parse(stdout);
  const [{ codec_name: codec, width, height, nb_read_frames: frames }] = streams;
  return { codec, width, height, frames: Number(frames), seconds: Number(format.duration) };
}

/** A video's frames as PNG files' bytes, without those that repeat the one before. */
export async function framesOf(scope, path) {
  const folder = await temporaryFolder(scope);
  const distinct = ["-vf", "mpdecimate", "-fps_mode", "vfr"];
  await run("ffmpeg", ["-v", "error", "-i", path, ...distinct, join(folder, "%05d.png")]);
  const names = (await readdir(folder)).sort();
  return Promise.all(names.map((name) => readFile(join(folder, name))));
}

const alreadyRead = new Map();

/** The text of each of those frames. A recording that has grown is read only where it is new. */
export async function readVideo(scope, path) {
  const texts = [];
  for (const frame of await framesOf(scope, path)) {
    const key = frame.toString("base64");
    if (!alreadyRead.has(key)) alreadyRead.set(key, await ocr(frame));
    texts.push(alreadyRead.get(key));
  }
  return texts;
}

/** An asciicast's header and events, and all of its `output` joined. */
export async function readCast(path) {
  const lines = (await readFile(path, "utf8")).trimEnd().split("\n");
  const [header, ...events] = lines.map((line) => JSON.parse(line));
  const output = events.flatMap(([, kind, data]) => (kind === "o" ? data : [])).join("");
  return { header, events, output };
}
