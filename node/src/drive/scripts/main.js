// Runs in the page's own world while a person has control, for the two calls that would open a
// window of the browser's that nobody can see. It tells isolated.js of them by DOM events.
(() => {
  const undo = [];
  let isOn = true;
  const wrap = (type, name, apply) => {
    const original = globalThis[type]?.prototype[name];
    if (!original) return;
    const { prototype } = globalThis[type];
    // The page may have kept the wrapper, or wrapped it in turn.
    const wrapper = new Proxy(original, { apply: (...call) => (isOn ? apply : Reflect.apply)(...call) });
    prototype[name] = wrapper;
    undo.push(() => {
      if (prototype[name] === wrapper) prototype[name] = original;
    });
  };

  for (const name of ["get", "create"]) {
    wrap("CredentialsContainer", name, (original, container, args) => {
      // A conditional request shows nothing, and holds nothing up.
      if (!args[0]?.publicKey || args[0].mediation === "conditional") {
        return Reflect.apply(original, container, args);
      }
      dispatchEvent(new Event("deskside-passkey"));
      return Promise.reject(new DOMException("No passkey is available.", "NotAllowedError"));
    });
  }

  for (const type of ["HTMLInputElement", "HTMLSelectElement"]) {
    wrap(type, "showPicker", (original, control, args) => {
      const asked = new Event("deskside-picker", { composed: true, cancelable: true });
      if (control.dispatchEvent(asked)) Reflect.apply(original, control, args);
    });
  }

  const stop = () => {
    isOn = false;
    for (const step of undo) step();
  };
  addEventListener("deskside-stop", stop, { once: true });
})();
