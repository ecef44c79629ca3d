// Reports what the person does, for witness.rs. Each report starts from an event that no script can
// cause: `execCommand` and `click()` do cause a trusted `input`, so that alone is never a step.

function watchSteps({ on, report, hintsOf, isText, isPicker }) {
  const MAX_TEXT = 4096;
  const MAX_HINT = 120;
  const SCROLL_EVERY_MS = 250;
  const CONTROLS = `a[href], button, input, select, textarea, summary, label, [onclick],
    [contenteditable]:not([contenteditable=false]), [role=button], [role=link], [role=checkbox],
    [role=radio], [role=switch], [role=tab], [role=option], [role^=menuitem], [role=treeitem],
    [role=combobox], [role=textbox], [role=gridcell]`;
  const SILENT = /^(Alt|AltGraph|Control|Meta|Shift|Super|Fn|\w+Lock|Dead|Process|Compose|Unidentified)$/;
  const EDITING = /^(Arrow(Left|Right)|Home|End|Backspace|Delete|Insert|[acvxyz])$/i;

  const text = (value) => value.slice(0, MAX_TEXT).toWellFormed();
  const hint = (value) => value.slice(0, MAX_HINT).toWellFormed();
  const isField = (element) => isText(element) || isPicker(element) || element.isContentEditable;
  const isPage = (element) => element === document.body || element === document.documentElement;
  const step = (act, fields) => report("step", { act, url: window === top ? text(location.href) : null, ...fields });
  const onReal = (type, listener) =>
    on(type, (event) => {
      const [target] = event.composedPath();
      if (event.isTrusted && target instanceof Element) listener(event, target);
    });

  for (const type of ["pointerover", "keyup"]) onReal(type, survey);

  // Typing. A key is reported once it has had its effect, which the page may bring about itself.

  /** The report that waits for that, and the element that it is about. */
  let pending;
  /** The element that is being typed in, described once for all its keys. */
  let typing;

  function flush() {
    const waiting = pending;
    pending = undefined;
    waiting?.send();
  }

  function defer(element, send, pasted) {
    pending = { element, send, pasted };
    setTimeout(flush);
  }

  /** `isHidden` is for a field inside a closed shadow root, of which nothing can be known. */
  function typed(element, data, { pasted, isHidden } = {}) {
    if (typing?.element !== element) typing = { element, control: describe(element) };
    const [{ control }, hints] = [typing, hintsOf(element)];
    const send = () => {
      const value = element.isContentEditable ? element.innerText : element.value;
      step("type", {
        control,
        ...hints,
        ...(isHidden && { input: "password" }),
        value: isField(element) || element.type === "range" ? text(value) : null,
        data: text(data),
        pasted: pasted === undefined ? null : text(pasted),
        is_box: element.maxLength === 1,
      });
    };
    defer(element, send, pasted);
  }

  onReal("keydown", (event, target) => {
    flush();
    const { key, ctrlKey, altKey, metaKey, shiftKey } = event;
    if (key === "Tab") return step("tab");
    // A list's keys choose from it, and the choice is the step.
    if (SILENT.test(key) || target.localName === "select") return;
    const isChord = ctrlKey || altKey || metaKey;
    const isCharacter = !isChord && !/^[A-Z]\w+$/.test(key);
    const isSpace = key === " " && (isPicker(target) || (!isField(target) && typing?.element !== target));
    if (isCharacter && !isSpace) return typed(target, key);
    if (event.repeat) return;
    const isLines = target.localName === "textarea" || target.isContentEditable;
    if (isPicker(target) && key !== "Enter") return isSpace || typed(target, "");
    if (target.type === "range" || (isLines && /^(Arrow|Page)/.test(key))) return;
    if (isField(target) && EDITING.test(key)) return /^(Backspace|Delete)$/.test(key) && typed(target, "");
    if (/^Page(Up|Down)$/.test(key) && !isChord) return step("scroll", { value: key.slice(4).toLowerCase() });
    const held = { Control: ctrlKey, Alt: altKey, Meta: metaKey, Shift: shiftKey };
    const value = [...Object.keys(held).filter((name) => held[name]), key === " " ? "Space" : key].join("+");
    const control = isPage(target) ? null : describe(target);
    typing = undefined;
    // In a field of many lines it may only make a new one, and is then typing.
    defer(target, () => step("press", { control, value }));
    if (!isLines) flush();
  });

  onReal("paste", (event, target) => typed(target, "", { pasted: event.clipboardData.getData("text/plain") }));
  onReal("beforeinput", ({ inputType, data, dataTransfer }, target) => {
    if (/^insert(LineBreak|Paragraph)$/.test(inputType) && !pending) return;
    const isPasted = /^insertFrom/.test(inputType);
    const pasted = pending?.pasted ?? (isPasted ? (data ?? dataTransfer?.getData("text/plain") ?? "") : undefined);
    typed(target, isPasted ? "" : (data ?? ""), { pasted, isHidden: !isField(target) });
  });
  onReal("input", (_, target) => pending?.element === target && flush());

  // The pointer.

  function controlAt(event, target) {
    const path = event.composedPath().filter((node) => node instanceof Element && !isPage(node));
    const isPointed = (element) => element && getComputedStyle(element).cursor === "pointer";
    const outermost = () => path.find((element) => isPointed(element) && !isPointed(parentOf(element)));
    return path.find((element) => element.matches(CONTROLS)) ?? outermost() ?? target;
  }

  function stateAfterClick(control) {
    const role = roleOf(control);
    if (!/^(checkbox|switch|radio|menuitemcheckbox)$/.test(role)) return null;
    return role === "radio" || !(control.checked ?? control.ariaChecked === "true") ? "checked" : "unchecked";
  }

  // At the press, since the page may be gone or changed by the release.
  onReal("pointerdown", (event, target) => {
    flush();
    typing = undefined;
    const pressed = controlAt(event, target);
    const element = (pressed.localName === "label" && pressed.control) || pressed;
    if (event.button > 2 || isPage(element) || element.matches("select, :disabled, [type=range]")) return;
    // A styled checkbox is often out of sight, and only its label can be clicked.
    const isLabel = element !== pressed && !isField(element);
    const control = { ...describe(element), ...(isLabel && locate(pressed)) };
    step("click", { control, value: event.button === 2 ? "right" : stateAfterClick(element) });
  });

  let scrolledAt = -Infinity;
  onReal("wheel", (event) => {
    const { deltaX, deltaY, timeStamp } = event;
    if (timeStamp - scrolledAt < SCROLL_EVERY_MS || !(deltaX || deltaY)) return;
    scrolledAt = timeStamp;
    const isSideways = Math.abs(deltaX) > Math.abs(deltaY);
    const scrolls = (node) =>
      node instanceof Element &&
      !isPage(node) &&
      (isSideways ? node.scrollWidth > node.clientWidth : node.scrollHeight > node.clientHeight) &&
      /auto|scroll/.test(getComputedStyle(node).overflow);
    const pane = event.composedPath().find(scrolls);
    const value = isSideways ? (deltaX > 0 ? "right" : "left") : deltaY > 0 ? "down" : "up";
    step("scroll", { control: pane && { role: roleOf(pane), name: text(pane.ariaLabel ?? ""), ...locate(pane) }, value });
  });

  // Choices.

  function chosen(element) {
    if (element.localName !== "select") {
      typed(element, "");
      return flush();
    }
    const value = text([...element.selectedOptions].map(({ label }) => label).join(", "));
    // Not `hintsOf`, to which the options would be part of a label around them.
    const own = ["name", "id", "aria-label", "title"].map((name) => attribute(element, name));
    const names = [...own, ...[...element.labels].map(textOf)].map(hint);
    const hints = { autocomplete: hint(attribute(element, "autocomplete")), names };
    step("select", { control: { ...describe(element), hints }, value });
  }

  onReal("change", (_, target) => {
    if (target.type === "file") step("attach", { control: describe(target) });
    else if (target.localName === "select" || target.type === "range") chosen(target);
  });

  return { chosen, flush };
}
