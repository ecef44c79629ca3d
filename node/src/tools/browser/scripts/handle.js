// Checks and prepares the elements of an outline for an action. Each is known by its place in `seen`.

const FRAME_MS = 100;
const ANIMATION_MS = 1000;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
/** A frame that is out of sight is never painted. */
const painted = () => Promise.race([new Promise(requestAnimationFrame), pause(FRAME_MS)]).then(() => pause(0));
const at = (index) => seen[index].element;
const changed = (element) => {
  element.dispatchEvent(new InputEvent("input", { bubbles: true, composed: true }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
};

function* upFrom(node) {
  for (; node; node = parentOf(node)) yield node;
}

function deepest(pick) {
  let found = pick(document);
  while (found?.shadowRoot && pick(found.shadowRoot) && pick(found.shadowRoot) !== found) found = pick(found.shadowRoot);
  return found;
}

const active = () => deepest((root) => root.activeElement);
const pathOf = (address) => URL.parse(address, document.baseURI)?.pathname ?? "";
const isSubmit = (element) => /^(submit|image)$/.test(element.type) && Boolean(element.form);

/** The form that a click on this, or Enter in it, would send. */
function formOf(element) {
  const { form } = element;
  if (!form || !(isSubmit(element) || (element.localName === "input" && !/^(button|reset)$/.test(element.type)))) return null;
  const fields = [...Reflect.get(HTMLFormElement.prototype, "elements", form)];
  const button = isSubmit(element) ? element : fields.find(isSubmit);
  const setting = (name) => (button && attribute(button, `form${name}`)) || attribute(form, name);
  const orders = fields.filter(({ name }) => /^(_method|action|op|operation)$/.test(name));
  return {
    button: button ? nameOf(button) : "",
    action: [setting("action") && pathOf(setting("action")), ...orders.map(({ value }) => value)].join(" ").slice(0, MAX_NAME).toWellFormed(),
    posts: setting("method").toLowerCase() === "post",
  };
}

function hasSelection(element) {
  if (typeof element.selectionStart === "number") return element.selectionEnd > element.selectionStart;
  return isField(element) && String(getSelection()) !== "";
}

/** Whether a click at this point would reach the element, and no other control within it. */
function reaches(element, x, y) {
  for (const node of upFrom(deepest((root) => root.elementFromPoint(x, y)))) {
    if (node === element || controlOf(node) === element) return true;
    const isOwn = node.getRootNode().host === element;
    if (node.matches?.(CONTROLS) && !isOwn && controlOf(element) !== node) return false;
  }
  return false;
}

function pointOn(element) {
  for (const box of [...element.getClientRects()].slice(0, 8)) {
    const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
    const [width, height] = [Math.min(box.right, innerWidth) - left, Math.min(box.bottom, innerHeight) - top];
    if (width < 1 || height < 1) continue;
    const shares = [[0.5, 0.5], [0.15, 0.5], [0.85, 0.5], [0.5, 0.15], [0.5, 0.85]];
    const points = shares.map(([across, down]) => [left + width * across, top + height * down]);
    const point = points.find(([x, y]) => reaches(element, x, y));
    if (point) return point;
  }
}

const tools = {
  outline,
  place,
  painted,
  element: at,
  fileField: (index) => (controlOf(at(index)).type === "file" ? controlOf(at(index)) : null),
  focused: () => (active() && active() !== document.body) || document.body?.isContentEditable ? remember(active()) : null,

  async loaded(mayBeBlank) {
    const isDone = () => document.readyState === "complete" && (mayBeBlank || location.href !== "about:blank");
    if (!isDone()) await pause(FRAME_MS / 2);
    return isDone();
  },

  /** `null` if it has left the page. */
  look(index) {
    const { element, role, name } = seen[index];
    if (!element.isConnected) return null;
    const [now, control] = [identify(element), controlOf(element)];
    const marks = ["id", "name", "data-testid", "data-action", "data-method", "title"].map((key) => attribute(element, key));
    return {
      ...now,
      ...locate(element),
      is_same: now.role === role && now.name === name,
      is_frame: isFrame(element),
      is_disabled: isDisabled(control),
      is_editable: isField(element) && !element.readOnly,
      is_submit: isSubmit(control),
      is_download: element.hasAttribute("download"),
      has_selection: hasSelection(element),
      marks: marks.join(" ").slice(0, MAX_NAME).toWellFormed(),
      field: fieldOf(element),
      form: formOf(control),
    };
  },

  /** The element of the outline that a selector from `locate` leads to. */
  find(selector) {
    let found;
    try {
      for (const part of selector.split(" >> ")) {
        const root = found ? found.shadowRoot : document;
        const path = part.replace(/^:scope > /, ":host > ");
        found = root.querySelector(path);
        if (!found) return null;
      }
    } catch {
      return null;
    }
    const index = seen.findIndex(({ element }) => element === found);
    return index < 0 ? remember(found) : index;
  },

  /** Brings it into view, and gives a point that reaches it, or `null` if it is covered. */
  async aim(index, block) {
    const element = at(index);
    const around = new Set(upFrom(element));
    const moves = ({ playState, effect }) =>
      playState === "running" && around.has(effect?.target) && effect.getComputedTiming().endTime < Infinity;
    const moving = document.getAnimations().filter(moves);
    if (moving.length > 0) await Promise.race([Promise.allSettled(moving.map((it) => it.finished)), pause(ANIMATION_MS)]);
    for (const part of [element, ...(element.labels ?? [])]) {
      part.scrollIntoView({ block, inline: "nearest", behavior: "instant" });
      const point = pointOn(part);
      if (point) return point;
    }
    return null;
  },

  /** Where a point of a frame's document is in this one, or `null` if something covers it. */
  through(index, [x, y]) {
    const frame = at(index);
    const [box, style] = [frame.getBoundingClientRect(), getComputedStyle(frame)];
    const point = [
      box.left + ((frame.clientLeft + parseFloat(style.paddingLeft) + x) * box.width) / frame.offsetWidth,
      box.top + ((frame.clientTop + parseFloat(style.paddingTop) + y) * box.height) / frame.offsetHeight,
    ];
    return point.every(Number.isFinite) && reaches(frame, ...point) ? point : null;
  },

  /** Makes ready for typing. A field that is picked from, such as a date's, is set here. */
  begin(index, text, replace) {
    const element = at(index);
    element.focus();
    if (active() !== element) return "unfocused";
    if (/^(color|date|datetime-local|month|range|time|week)$/.test(element.type)) {
      const before = element.value;
      element.value = text;
      if (element.value !== text.toLowerCase() && element.value !== text) {
        element.value = before;
        return "malformed";
      }
      changed(element);
      return "set";
    }
    // The browser would drop the letters and say nothing.
    if (element.type === "number" && /[^\d\s.,eE+-]/.test(text)) return "malformed";
    if (isInput(element)) element.select();
    else getSelection().selectAllChildren(element);
    if (!replace) getSelection().modify("move", "forward", isInput(element) ? "documentboundary" : "character");
    return "ready";
  },

  hasFocus: (index) => active() === at(index),

  /** Says how it went, and changes nothing unless every value is an option. */
  select(index, values) {
    const list = at(index);
    if (list.localName !== "select") return "no-list";
    if (!list.multiple && values.length !== 1) return "single";
    const options = [...list.options].filter((option) => !option.matches(":disabled"));
    const byValue = (value) => options.find((it) => tidy(it.label) === tidy(value)) ?? options.find((it) => it.value === value);
    const chosen = values.map(byValue);
    if (chosen.includes(undefined)) return "missing";
    list.focus();
    for (const option of list.options) option.selected = chosen.includes(option);
    changed(list);
    return "done";
  },

  /** With no element, it is what is in the middle of the window that scrolls. */
  scroll(index, [across, down], pixels) {
    const start = index === null ? deepest((root) => root.elementFromPoint(innerWidth / 2, innerHeight / 2)) : at(index);
    if (!across && !down) {
      start.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
      return true;
    }
    const panes = [...upFrom(start)].filter((node) => node instanceof Element && /auto|scroll/.test(getComputedStyle(node).overflow));
    const page = document.scrollingElement ?? document.documentElement;
    return (index === null ? [page, ...panes] : [...panes, page]).some((pane) => {
      const [left, top] = [pane.scrollLeft, pane.scrollTop];
      const far = pixels ?? 0.8 * (across ? pane.clientWidth : pane.clientHeight);
      pane.scrollBy({ left: across * far, top: down * far, behavior: "instant" });
      return pane.scrollLeft !== left || pane.scrollTop !== top;
    });
  },

  /**
   * Checks a field for a saved login and, given its `value`, fills it. No script of the page's runs
   * between the last check and the filling, and the value does not go by way of the focus.
   */
  fill(index, origin, isPassword, value) {
    const field = at(index);
    if (value !== null) field.focus();
    try {
      if (window.origin !== origin || top.origin !== origin) return 1;
    } catch {
      return 1;
    }
    if (!field.isConnected || field.ownerDocument !== document || field.localName !== "input" || !isInput(field)) return 2;
    if (isPassword && field.type !== "password") return 3;
    if (value === null) return 0;
    masked.add(field);
    field.value = value;
    changed(field);
    return 0;
  },
};
