// Reads a document as lines of an accessibility tree. document.rs puts describe.js, this and
// handle.js in one scope, in a world that the page cannot see into.

const MAX_LINES = 20_000;
const MAX_CHARS = 1_000_000;
const MAX_LINE = 2000;
const MAX_OPTIONS = 300;

const words = (text) => new Set(text.split(/\s+/));
/** Named by what they hold. */
const LEAVES = words(`button checkbox heading img link menuitem menuitemcheckbox menuitemradio option
  progressbar radio slider spinbutton switch tab treeitem textbox searchbox combobox`);
const GROUPS = words(`alert alertdialog article complementary dialog form grid list listbox listitem
  main menu menubar navigation radiogroup row status table tablist tabpanel toolbar tooltip tree`);
const UNSEEN = words("head noscript script style template");
const CONTROLS = `a[href], button, input, select, textarea, summary, iframe, [onclick], [role=button],
  [contenteditable]:not([contenteditable=false]), [role=link], [role=checkbox], [role=radio],
  [role=switch], [role=tab], [role=option], [role^=menuitem], [role=treeitem], [role=textbox]`;

/** The elements of the newest outline, each with what it was then. */
let seen = [];
/** A field stays a password's when the page shows what it holds. */
const masked = new WeakSet();

const tidy = (text) => text.replace(/\s+/g, " ").trim();
const quoted = (text) => JSON.stringify(text.toWellFormed());
const isFrame = (element) => element.localName === "iframe" || element.localName === "frame";
const isEditor = (element) => element.isContentEditable && !element.parentElement?.isContentEditable;
const isInput = (element) =>
  element.localName === "textarea" ||
  (element.localName === "input" && !/^(button|checkbox|file|hidden|image|radio|reset|submit)$/.test(element.type));
const isField = (element) => isInput(element) || Boolean(element.isContentEditable);
/** A styled checkbox or file field is often out of sight, and its label stands for it. */
const controlOf = (element) => (element.localName === "label" && element.control) || element;
const isDisabled = (element) => element.matches(":disabled") || element.ariaDisabled === "true";
const labelOf = (element) =>
  element.matches("[aria-label], [aria-labelledby]") || isFrame(element) ? nameOf(element) : "";

function identify(element) {
  const role = isFrame(element) ? "iframe" : roleOf(controlOf(element));
  return { role, name: GROUPS.has(role) ? labelOf(element) : nameOf(element) };
}

const remember = (element, identity = identify(element)) => seen.push({ element, ...identity }) - 1;

/** What the node needs to tell whether a field is for a credential, and what it holds. */
function fieldOf(element) {
  const isList = element.localName === "select";
  if (!isField(element) && !isList) return null;
  if (element.type === "password" || getComputedStyle(element).webkitTextSecurity !== "none") masked.add(element);
  const names = ["name", "id", "placeholder", "title"].map((name) => attribute(element, name));
  const chosen = () => [...element.selectedOptions].map(({ label }) => label).join(", ");
  const value = isList ? chosen() : isInput(element) ? element.value : element.innerText.trim();
  return {
    // A box for one character is most often part of a code.
    is_masked: masked.has(element) || element.maxLength === 1,
    autocomplete: attribute(element, "autocomplete").toWellFormed(),
    names: [...names, nameOf(element)].map((name) => name.slice(0, MAX_NAME).toWellFormed()),
    value: value.slice(0, 10 * MAX_LINE).toWellFormed(),
  };
}

function statesOf(element, role) {
  const control = controlOf(element);
  const level = role === "heading" && (element.ariaLevel ?? element.localName[1]);
  const isOpen = element.ariaExpanded ?? (element.localName === "summary" && String(element.parentElement.open));
  const states = [
    level && `level=${level}`,
    (control.checked === true || element.ariaChecked === "true") && "checked",
    (control.indeterminate === true || element.ariaChecked === "mixed") && "mixed",
    element.ariaSelected === "true" && "selected",
    element.ariaPressed === "true" && "pressed",
    isOpen && (isOpen === "true" ? "expanded" : "collapsed"),
    element.ariaValueNow && `value=${Number(element.ariaValueNow)}`,
    element.ariaInvalid === "true" && "invalid",
    isDisabled(control) && "disabled",
    control.readOnly === true && "readonly",
    control.type === "file" && `files=${control.files.length}`,
    element === element.getRootNode().activeElement && "focused",
  ];
  return states.map((state) => (state ? ` [${state}]` : "")).join("");
}

function childrenOf(element) {
  if (element.localName === "slot" && element.assignedNodes().length > 0) return element.assignedNodes();
  if (element.localName === "details" && !element.open) return element.querySelectorAll(":scope > summary");
  return (element.shadowRoot ?? element).childNodes;
}

function outline() {
  seen = [];
  const lines = [];
  let [run, depth, chars] = ["", 0, 0];
  const isFull = () => lines.length >= MAX_LINES || chars >= MAX_CHARS;
  const add = (text, more) => {
    chars += text.length + (more?.field?.value.length ?? 0) + (more?.url?.length ?? 0);
    lines.push({ depth, text, ...more });
  };

  function flush() {
    let text = run && tidy(run).replace(/^\| ?| ?\|$/g, "");
    run = "";
    while (text && !isFull()) {
      const end = text.length <= MAX_LINE ? MAX_LINE : text.lastIndexOf(" ", MAX_LINE) + 1 || MAX_LINE;
      add(quoted(text.slice(0, end)));
      text = text.slice(end);
    }
  }

  function group(text, more, readInside) {
    flush();
    const at = lines.length;
    add(text, more);
    depth++;
    readInside();
    flush();
    depth--;
    if (more) return;
    // A group of nothing is left out, and one of a single thing shares its line.
    if (lines.length === at + 1) lines.pop();
    else if (lines.length === at + 2) {
      const only = lines.pop();
      lines[at] = { ...only, depth, text: text === "listitem" ? only.text : `${text}: ${only.text}` };
    }
  }

  function leaf(element, readInside) {
    const identity = identify(element);
    const { role, name } = identity;
    const isSmall = name.length < MAX_NAME && element.getElementsByTagName("*").length < MAX_NAME_NODES / 4;
    const isAlone = [...element.querySelectorAll(CONTROLS)].every((inner) => inner === controlOf(element));
    const [field, isWhole] = [fieldOf(element), isSmall && isAlone];
    const isOpened = !field && !isFrame(element) && !isWhole;
    const shown = isOpened ? labelOf(element) : name;
    const text = `${role === "generic" ? "clickable" : role}${shown && ` ${quoted(shown)}`}${statesOf(element, role)}`;
    const href = role === "link" ? attribute(element, "href") : "";
    const url = /^(#?$|javascript:|data:)/i.test(href) ? undefined : tidy(href).slice(0, MAX_LINE).toWellFormed();
    const more = { element: remember(element, identity), field, url, is_frame: isFrame(element) };
    group(text, more, () => {
      if (isOpened) readInside();
      if (element.localName !== "select") return;
      const labels = [...element.options].filter((option) => !option.disabled).map(({ label }) => quoted(label));
      const rest = labels.length > MAX_OPTIONS ? ` and ${labels.length - MAX_OPTIONS} more` : "";
      add(`options: ${labels.slice(0, MAX_OPTIONS).join(", ")}${rest}`);
    });
  }

  /** `above` has what the parent passes down: whether its text shows, and its cursor. */
  function read(node, above) {
    if (isFull()) return;
    if (node.nodeType === Node.TEXT_NODE && above.hasText) run += node.data;
    if (node.nodeType !== Node.ELEMENT_NODE || UNSEEN.has(node.localName)) return;
    if (node.localName === "br") run += " ";
    const { display, visibility, cursor, contentVisibility } = getComputedStyle(node);
    if (display === "none" || contentVisibility === "hidden" || node.ariaHidden === "true" || node.inert === true) return;
    const control = controlOf(node);
    const isStandIn = control !== node && !control.checkVisibility({ visibilityProperty: true });
    // A label's words are its control's name already.
    const isNaming = above.isNaming || (control !== node && !isStandIn && !control.ariaLabel);
    const here = { hasText: visibility === "visible" && !isNaming, isNaming, cursor };
    const readInside = () => {
      for (const child of childrenOf(node)) read(child, here);
    };
    const role = roleOf(node);
    const isPage = node === document.body || node === document.documentElement;
    const isPointed = (cursor === "pointer" && above.cursor !== "pointer") || node.hasAttribute("onclick");
    const isClickable = isPointed && !isPage && control === node;
    const isControl = LEAVES.has(role) || node.localName === "select" || isFrame(node) || isEditor(node);
    if (visibility !== "visible") return readInside();
    if (role === "img" && !isClickable && !nameOf(node)) return;
    if (isControl || isClickable || (isStandIn && !isField(control))) {
      if (!GROUPS.has(role) || isControl) return leaf(node, readInside);
      return group(role + statesOf(node, role), { element: remember(node) }, readInside);
    }
    if (GROUPS.has(role)) {
      const name = labelOf(node);
      return group(name ? `${role} ${quoted(name)}` : role, undefined, readInside);
    }
    if (/^(cell|gridcell|columnheader|rowheader)$/.test(role)) {
      readInside();
      run += " | ";
      return;
    }
    const isBlock = !/^(inline|contents|ruby)/.test(display);
    if (isBlock) flush();
    const scrolls = isBlock && !isPage && node.scrollHeight > node.clientHeight + 1;
    if (scrolls && /auto|scroll/.test(getComputedStyle(node).overflowY)) {
      return group("scrollable", { element: remember(node) }, readInside);
    }
    readInside();
    if (isBlock) flush();
    else if (display !== "inline") run += " ";
  }

  if (document.documentElement) read(document.documentElement, { hasText: true });
  flush();
  return { ...place(), lines, is_cut: isFull() };
}

const place = () => ({
  url: location.href.slice(0, MAX_LINE).toWellFormed(),
  title: tidy(String(document.title)).slice(0, MAX_NAME).toWellFormed(),
});
