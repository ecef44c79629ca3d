// Runs in an isolated world of every document while a person has control. It reports the cursor,
// what is typed into fields, and the popups that the screencast leaves out. See events.rs.
(() => {
  const MAX_CHOICES = 2000;
  const MAX_LABEL = 120;
  const MAX_VALUE = 1024;
  const MAX_FIELDS = 4096;
  const PICKERS = ["color", "date", "datetime-local", "month", "time", "week"];
  const TEXTS = ["email", "number", "password", "search", "tel", "text", "textarea", "url"];

  globalThis.deskside?.stop();
  const life = new AbortController();
  const on = (type, listener) => addEventListener(type, listener, { capture: true, signal: life.signal });
  const report = (type, fields) => globalThis.desksideReport?.(JSON.stringify({ ...fields, type }));
  const cut = (text, length = MAX_LABEL) => (text ?? "").slice(0, length).toWellFormed();
  const targetOf = (event) => event.composedPath()[0];
  const isText = (element) => element.matches?.("input, textarea") && TEXTS.includes(element.type);

  /** Runs `act` where the browser's default action would: after the page's own listeners. */
  function byDefault(event, act) {
    const waiting = new AbortController();
    const path = event.composedPath();
    const check = (seen) => {
      const isLast = seen.currentTarget === window && seen.eventPhase === Event.BUBBLING_PHASE;
      if (seen !== event || !(isLast || event.cancelBubble)) return;
      waiting.abort();
      if (!event.defaultPrevented && act()) event.preventDefault();
    };
    for (const node of path) {
      for (const capture of [true, false]) {
        node.addEventListener(event.type, check, { capture, signal: waiting.signal });
      }
    }
    setTimeout(() => waiting.abort());
  }

  // The cursor.

  function isOverText(element, { clientX: x, clientY: y }) {
    const range = document.createRange();
    const holds = (box) => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;
    return [...element.childNodes].some((node) => {
      if (node.nodeType !== Node.TEXT_NODE) return false;
      range.selectNodeContents(node);
      return [...range.getClientRects()].some(holds);
    });
  }

  let lastShape;
  function reportCursor(event) {
    const element = targetOf(event);
    if (!event.isTrusted || !(element instanceof Element)) return;
    const style = getComputedStyle(element);
    let shape = style.cursor.split(",").at(-1).trim();
    if (shape === "auto") {
      const selects = style.userSelect !== "none" && isOverText(element, event);
      shape = selects || element.isContentEditable || isText(element) ? "text" : "default";
    }
    // Another frame may have set the cursor since this one did.
    if (shape !== lastShape || event.type === "pointerover") report("cursor", { shape });
    lastShape = shape;
  }
  for (const type of ["pointerover", "pointermove", "pointerup"]) on(type, reportCursor);

  // Fields. The node judges which hold credentials.

  const fields = [];
  const masked = new WeakSet();
  /** Where masked fields were: "show password" may put a plain field in the place of one. */
  const maskedPlaces = new WeakMap();
  const indexOf = (field) => siblingsOf(field).filter(({ localName }) => localName).indexOf(field);
  function noteMask(field) {
    if (!isText(field) || !field.parentNode) return;
    const before = maskedPlaces.get(field.parentNode);
    const isStandIn = before && !before.field.checkVisibility() && Math.abs(before.at - indexOf(field)) <= 1;
    if (field.type === "password" || getComputedStyle(field).webkitTextSecurity !== "none") {
      masked.add(field);
      if (field.checkVisibility()) maskedPlaces.set(field.parentNode, { field, at: indexOf(field) });
    } else if (isStandIn) masked.add(field);
  }

  /** What the node judges a field by. */
  function hintsOf(field) {
    noteMask(field);
    const labelledBy = attribute(field, "aria-labelledby").split(" ");
    const labels = [...(field.labels ?? []), ...labelledBy.map((id) => field.getRootNode().getElementById?.(id))];
    const names = ["name", "id", "placeholder", "aria-label", "title"].map((name) => attribute(field, name));
    return {
      input: masked.has(field) ? "password" : cut(attribute(field, "type") || field.localName).toLowerCase(),
      autocomplete: cut(field.getAttribute("autocomplete")),
      names: [...names, ...labels.map((label) => label?.textContent)].map((name) => cut(name)),
    };
  }

  function reportField(field, found) {
    if (!isText(field)) return;
    let id = fields.findIndex((known) => known.deref() === field);
    if (id < 0) id = fields.length < MAX_FIELDS ? fields.push(new WeakRef(field)) - 1 : MAX_FIELDS;
    report("field", { id, found, ...hintsOf(field), value: cut(field.value, MAX_VALUE) });
  }

  function* fieldsIn(root) {
    for (const element of root.querySelectorAll("*")) {
      if (isText(element)) yield element;
      if (element.shadowRoot) yield* fieldsIn(element.shadowRoot);
    }
  }

  on("focusin", (event) => noteMask(targetOf(event)));
  // "Show password" may be clicked before the field has ever had the focus.
  on("pointerdown", (event) => {
    for (const root of event.composedPath().filter((node) => node === document || node instanceof ShadowRoot)) {
      root.querySelectorAll("input[type=password]").forEach(noteMask);
    }
  });
  on("input", (event) => {
    const field = targetOf(event);
    if (!event.isTrusted) return;
    reportField(field, false);
    if (field.list && isText(field)) show(field);
  });
  // The page's listeners may have reformatted what was typed.
  for (const type of ["keyup", "change"]) {
    on(type, (event) => {
      const field = targetOf(event);
      if (fields.some((known) => known.deref() === field)) reportField(field, false);
    });
  }

  const isPicker = (element) => element.localName === "input" && PICKERS.includes(element.type);
  const steps = watchSteps({ on, report, hintsOf, isText, isPicker });

  function setValue(control, value, onSet) {
    if (control.value === value) return;
    control.value = value;
    onSet?.(control);
    announce(control);
  }

  function announce(control) {
    control.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
    control.dispatchEvent(new Event("change", { bubbles: true }));
  }

  // Lists and pickers.

  /** The control whose popup the person sees, and what to do with their answer. */
  let open;
  /** Where the pointer last went down in this frame, unless a key has been pressed since. */
  let pressed;

  function kindOf(control) {
    if (!control?.matches?.(":is(select, input):enabled") || control.readOnly) return undefined;
    if (control.localName === "select") {
      // The page itself draws a list box, and a list with the base appearance.
      const isDrawn = control.multiple || control.size > 1;
      return isDrawn || getComputedStyle(control, "::picker(select)").appearance === "base-select"
        ? undefined
        : "select";
    }
    if (PICKERS.includes(control.type)) return "picker";
    return control.list && isText(control) ? "suggestions" : undefined;
  }

  function placeOf(control) {
    const { x, y, width, height } = control.getBoundingClientRect();
    const from = (from, left, top) => ({ from, rect: { x: x - left, y: y - top, width, height } });
    if (window === top) return from("viewport", visualViewport.offsetLeft, visualViewport.offsetTop);
    return pressed ? from("pointer", pressed.x, pressed.y) : { from: "unknown" };
  }

  function showSelect(select, place) {
    const groupOf = (option) => option.closest("optgroup");
    const isShown = (element) => !element || getComputedStyle(element).display !== "none";
    const options = [...select.options]
      .filter((option) => !option.hidden && isShown(option) && isShown(groupOf(option)))
      .slice(0, MAX_CHOICES);
    const choices = options.map((option) => ({
      label: cut(option.label),
      group: groupOf(option) && cut(groupOf(option).label),
      disabled: option.matches(":disabled"),
    }));
    const at = options.findIndex((option) => option.selected);
    report("list", { place, choices, selected: at < 0 ? null : at, suggestions: false });
    return (index) => {
      if (!options[index]) return;
      const isNew = !options[index].selected;
      options[index].selected = true;
      steps.chosen(select);
      if (isNew) announce(select);
    };
  }

  function showSuggestions(input, place) {
    const typed = input.value.toLowerCase();
    const textOf = ({ value, label }) => (label && label !== value ? `${value} (${label})` : value);
    const options = [...input.list.options]
      .filter((option) => option.value && !option.disabled)
      .filter((option) => textOf(option).toLowerCase().includes(typed))
      .slice(0, MAX_CHOICES);
    if (options.length === 0) return close();
    const choices = options.map((option) => ({ label: cut(textOf(option)), disabled: false }));
    report("list", { place, choices, suggestions: true });
    return (index) => options[index] && setValue(input, options[index].value, steps.chosen);
  }

  function showPicker(input, place) {
    const [value, min, max, step] = [input.value, input.min, input.max, input.step].map((text) => cut(text));
    report("picker", { place, input: input.type, value, min, max, step });
    return (value) => setValue(input, value, steps.chosen);
  }

  /** Returns whether the control has a popup, which the browser must then not open. */
  function show(control) {
    const shows = { select: showSelect, suggestions: showSuggestions, picker: showPicker };
    const kind = kindOf(control);
    if (!kind) return false;
    const accept = shows[kind](control, placeOf(control));
    open = accept && { control, accept };
    return true;
  }

  function close() {
    if (open) report("closed");
    open = undefined;
  }

  on("mousedown", (event) => {
    if (!event.isTrusted) return;
    const control = targetOf(event).closest?.("select");
    const wasOpen = control && open?.control === control;
    pressed = { x: event.clientX, y: event.clientY };
    close();
    if (event.button !== 0 || kindOf(control) !== "select") return;
    byDefault(event, () => {
      control.focus();
      return wasOpen || show(control);
    });
  });

  on("click", (event) => {
    const control = targetOf(event);
    const kind = kindOf(control);
    // A page's own button often opens a hidden colour input by clicking it.
    const isPerson = event.isTrusted || (control.type === "color" && navigator.userActivation.isActive);
    if (!isPerson || !kind || kind === "select") return;
    if (event.bubbles) byDefault(event, () => show(control));
  });

  on("keydown", (event) => {
    if (!event.isTrusted) return;
    const { key, altKey } = event;
    const control = targetOf(event);
    const kind = kindOf(control);
    pressed = undefined;
    if (key === "Escape" && open) {
      // It closes the popup alone, and not the page's dialog behind it.
      event.preventDefault();
      event.stopImmediatePropagation();
      return close();
    }
    const isArrow = key === "ArrowDown" || key === "ArrowUp";
    const opens = {
      select: key === " " || key === "Enter" || key === "F4" || (isArrow && (altKey || isMac)),
      picker: key === " " || key === "F4" || (isArrow && altKey),
      suggestions: isArrow,
    };
    if (opens[kind]) byDefault(event, () => show(control));
    else if (key === "Enter" || key === "Tab") close();
  });
  const isMac = navigator.platform.startsWith("Mac");

  // Nothing shows that a date's own button has the focus, until Enter has opened its popup.
  on("keyup", (event) => {
    const control = targetOf(event);
    if (kindOf(control) !== "picker" || !CSS.supports("selector(:open)")) return;
    if (!control.matches(":open")) return;
    control.blur();
    control.focus();
    show(control);
  });

  on("focusout", (event) => open?.control === targetOf(event) && close());
  // The browser's own menu would be unseen, and would take the next click.
  on("contextmenu", (event) => byDefault(event, () => true));
  on("deskside-picker", (event) => {
    if (navigator.userActivation.isActive && show(targetOf(event))) event.preventDefault();
  });
  on("deskside-passkey", () => report("passkey"));

  globalThis.deskside = {
    locate,
    /** `null` cancels. */
    answer(answer) {
      steps.flush();
      const accept = open?.accept;
      open = undefined;
      if (answer !== null) accept?.(answer);
    },
    /** Takes the scripts out, and empties the fields with these ids. An earlier seat's call may come late. */
    stop({ seat = SEAT, ids = [] } = {}) {
      if (seat !== SEAT) return;
      life.abort();
      delete globalThis.deskside;
      dispatchEvent(new Event("deskside-stop"));
      for (const field of ids.map((id) => fields[id]?.deref())) {
        if (field) setValue(field, "");
      }
    },
  };

  // A new frame can take keys before this script is in it.
  for (const field of fieldsIn(document)) {
    noteMask(field);
    if (field.value !== field.defaultValue) reportField(field, true);
  }
})();
