/**
 * Runs in a viewer's page before its scripts, and reports each picture in the rendering step that
 * first has it: a video's frame callback, or the animation frame after a canvas is drawn on.
 */
export function installProbe() {
  const listeners = new Set();
  const kept = [];
  let started;
  let pressed;
  addEventListener("pointerdown", ({ timeStamp }) => (pressed = timeStamp), { capture: true });

  function shown(screen, received) {
    const at = performance.now();
    started({
      at,
      width: screen.videoWidth ?? screen.width,
      height: screen.videoHeight ?? screen.height,
    });
    for (const listener of listeners) listener(screen, at, received);
  }

  new MutationObserver((_, observer) => {
    const video = document.querySelector("video");
    if (!video) return;
    observer.disconnect();
    video.requestVideoFrameCallback(function next(_, { receiveTime }) {
      video.requestVideoFrameCallback(next);
      shown(video, receiveTime);
    });
  }).observe(document, { childList: true, subtree: true });
  addEventListener("drawn", ({ target, detail }) =>
    requestAnimationFrame(() => shown(target, detail.received)),
  );

  const canvas = (width, height) =>
    new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });

  function keep(image) {
    const copy = canvas(image.videoWidth ?? image.width, image.videoHeight ?? image.height);
    copy.drawImage(image, 0, 0);
    // Drawing is lazy: reading a pixel makes it let go of the decoder's buffer.
    copy.getImageData(0, 0, 1, 1);
    kept.push({ copy, at: Date.now() });
  }

  window.probe = {
    first: new Promise((resolve) => {
      started = resolve;
    }),

    /** Sets `probe.seen`, which settles at the first picture with `colour` at `x`, `y`. */
    expect({ x, y }, colour, patienceMs) {
      const pixel = canvas(1, 1);
      this.seen = new Promise((resolve, reject) => {
        setTimeout(reject, patienceMs, new Error("The change never reached the picture"));
        listeners.add(function look(screen, at, received) {
          pixel.drawImage(screen, x, y, 1, 1, 0, 0, 1, 1);
          const { data } = pixel.getImageData(0, 0, 1, 1);
          if (colour.some((value, n) => Math.abs(value - data[n]) > 48)) return;
          listeners.delete(look);
          resolve({ at, received, pressed });
        });
      });
    },

    /** Has the node answer each press that the page sends, and notes how long after the press. */
    timePresses() {
      const [asked, { send }] = [new Map(), RTCDataChannel.prototype];
      this.answered = [];
      const heard = ({ data }) => {
        const { type, id } = JSON.parse(data);
        if (type === "done" && asked.has(id)) this.answered.push(performance.now() - asked.get(id));
      };
      RTCDataChannel.prototype.send = function (text) {
        const message = JSON.parse(text);
        if (message.input?.type === "button" && message.input.down) {
          // Far above the page's own ids.
          message.id = 2 ** 31 + asked.size;
          asked.set(message.id, pressed);
          this.addEventListener("message", heard);
        }
        send.call(this, JSON.stringify(message));
      };
    },

    record: () => void listeners.add(keep),

    async keepPng(base64) {
      const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
      keep(await createImageBitmap(new Blob([bytes])));
    },

    /** Stops recording, posts the BT.601 luma of each kept picture, and returns their times. */
    async postLuma(url) {
      listeners.delete(keep);
      for (const { copy } of kept) {
        const { data } = copy.getImageData(0, 0, copy.canvas.width, copy.canvas.height);
        const luma = new Uint8Array(data.length / 4);
        for (let n = 0; n < luma.length; n++) {
          luma[n] = 0.299 * data[4 * n] + 0.587 * data[4 * n + 1] + 0.114 * data[4 * n + 2] + 0.5;
        }
        await fetch(url, { method: "POST", mode: "no-cors", body: new Blob([luma]) });
      }
      return kept.map(({ at }) => at);
    },

    async png(index) {
      const reader = new FileReader();
      reader.readAsDataURL(await kept[index].copy.canvas.convertToBlob());
      await new Promise((resolve) => reader.addEventListener("load", resolve));
      return reader.result.split(",")[1];
    },
  };
}
