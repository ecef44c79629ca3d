// Says what a control is: its role, its accessible name, and a selector that will find it again.
// frames.rs puts this, steps.js and isolated.js in one scope.

// Longer than the node keeps, so that it sees a secret whole before it cuts a name.
const MAX_NAME = 1024;
const MAX_SELECTOR = 500;
const MAX_ATTRIBUTE = 80;
/** Nodes read for one name. */
const MAX_NAME_NODES = 500;

const pairs = (text) => new Map(text.split(/\s+/).map((pair) => pair.split(":")));
const INPUT_ROLES = pairs(`button:button checkbox:checkbox color:button file:button image:button
  number:spinbutton radio:radio range:slider reset:button search:searchbox submit:button`);
const TAG_ROLES = pairs(`article:article aside:complementary button:button dialog:dialog form:form
  h1:heading h2:heading h3:heading h4:heading h5:heading h6:heading img:img li:listitem main:main
  nav:navigation ol:list option:option p:paragraph summary:button table:table td:cell
  textarea:textbox th:columnheader tr:row ul:list`);

const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host;
// A form's fields shadow its properties, `id` among them.
const attribute = (element, name) => Element.prototype.getAttribute.call(element, name) ?? "";
const siblingsOf = ({ parentNode }) => [...Reflect.get(Node.prototype, "childNodes", parentNode)];

function roleOf(element) {
  const [given] = attribute(element, "role").trim().split(/\s+/);
  if (/^[a-z-]{1,32}$/.test(given)) return given;
  if (element.matches("a[href], area[href]")) return "link";
  if (element.localName === "select") return element.multiple || element.size > 1 ? "listbox" : "combobox";
  if (element.localName === "input") return element.list ? "combobox" : (INPUT_ROLES.get(element.type) ?? "textbox");
  return element.isContentEditable ? "textbox" : (TAG_ROLES.get(element.localName) ?? "generic");
}

/** Never reads what a field holds, as the standard would for a field inside a label. */
function textOf(start) {
  let left = MAX_NAME_NODES;
  const read = (node) => {
    if (left-- <= 0) return "";
    if (node.nodeType === Node.TEXT_NODE) return node.data;
    if (node.nodeType !== Node.ELEMENT_NODE || node.isContentEditable) return "";
    if (node.matches("input, select, textarea, script, style")) return " ";
    const { display } = getComputedStyle(node);
    if (node !== start && (display === "none" || node.ariaHidden === "true")) return "";
    const slotted = node.assignedNodes?.({ flatten: true });
    const children = slotted ?? [...(node.shadowRoot ?? node).childNodes];
    const text = attribute(node, "aria-label") || attribute(node, "alt") || children.map(read).join("");
    return display === "inline" || display === "contents" ? text : ` ${text} `;
  };
  return read(start);
}

function nameOf(element) {
  const byId = (id) => element.getRootNode().getElementById?.(id);
  const texts = (elements) => elements.filter(Boolean).map(textOf).join(" ");
  const isButton = element.matches("input:is([type=button], [type=submit], [type=reset])");
  const sources = [
    () => texts(attribute(element, "aria-labelledby").split(/\s+/).map(byId)),
    () => attribute(element, "aria-label"),
    () => texts([...(element.labels ?? [])]),
    () => (isButton ? element.value || element.type : attribute(element, "alt")),
    () => textOf(element),
    ...["title", "placeholder", "aria-placeholder"].map((name) => () => attribute(element, name)),
  ];
  for (const source of sources) {
    const name = source().replace(/\s+/g, " ").trim();
    if (name) return name.slice(0, MAX_NAME).toWellFormed();
  }
  return "";
}

/** Whether a framework made this id or class up, so that the next load or build has another. */
const isGenerated = (word) =>
  /\d{3}|[:«»]|^_r_|^(css|sc|jsx|svelte|ng|radix|headlessui)-|^[a-z]{0,2}\d+$/i.test(word) ||
  /^(ember|ext|mui|mat|cdk|react|rc|el|ui-id|input|field|v|yui|gwt|downshift|select2)\D*\d/i.test(word) ||
  word.split(/[-_]/).some((part) => /\d[a-z]+\d|[a-z]\d+[a-z]/i.test(part));
const isState = (word) => /active|hover|focus|select|open|current|check|valid|error|dirty|touched|empty/i.test(word);

/** Selectors for the element alone, the most lasting first. */
function marksOf(element) {
  const tag = CSS.escape(element.localName);
  const having = (name, isFit = () => true) => {
    const value = attribute(element, name);
    const isPlain = value && value.length <= MAX_ATTRIBUTE && !/["\\\p{Cc}]|>>/u.test(value);
    return isPlain && isFit(value) ? `[${name}="${value}"]` : "";
  };
  const [id, name] = [attribute(element, "id"), having("name", (name) => !isGenerated(name))];
  const isChoice = element.matches("button, [type=radio], [type=checkbox], [type=submit]");
  const classes = [...element.classList].filter((word) => !isGenerated(word) && !isState(word));
  const tagged = [
    name,
    name && isChoice && name + having("value"),
    having("aria-label"),
    having("placeholder"),
    having("href", (href) => !/[?@]|^#?$|^javascript:/.test(href) && !isGenerated(href.replace(/^\w+:/, ""))),
    having("for", (id) => !isGenerated(id)),
    having("title"),
    having("type"),
    having("role"),
    ...classes.slice(0, 4).map((word) => `.${CSS.escape(word)}`),
  ];
  return [
    ...["data-testid", "data-test", "data-qa", "data-cy"].map((name) => having(name)),
    id && id.length <= MAX_ATTRIBUTE && !isGenerated(id) && `#${CSS.escape(id)}`,
    ...tagged.map((mark) => mark && tag + mark),
  ].filter(Boolean);
}

function positionOf(element) {
  const alike = siblingsOf(element).filter(({ localName }) => localName === element.localName);
  return CSS.escape(element.localName) + (alike.length > 1 ? `:nth-of-type(${alike.indexOf(element) + 1})` : "");
}

function shadowRootsIn(root, found = []) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT);
  while (walker.nextNode()) {
    const { shadowRoot } = walker.currentNode;
    if (shadowRoot) shadowRootsIn(shadowRoot, found).push(shadowRoot);
  }
  return found;
}

// Finding the document's takes milliseconds on a large page, which a click should not wait for.
const SURVEY_EVERY_MS = 1000;
let [surveyed, surveyedAt] = [undefined, -Infinity];
function survey() {
  if (performance.now() - surveyedAt < SURVEY_EVERY_MS) return;
  surveyedAt = performance.now();
  requestIdleCallback(() => (surveyed = shadowRootsIn(document)));
}

/** With no `marks`, it goes by position alone, and so holds none of the page's words. */
function selectorOf(element, marks) {
  const root = element.getRootNode();
  // Tools that replay it look inside shadow roots too, so it must be the only match there as well.
  const scopes = [root, ...(root.host ? [root.host] : [])];
  const within = (scope) => (scope === document && surveyed) || shadowRootsIn(scope);
  if (marks) scopes.push(...scopes.flatMap(within).filter(({ isConnected }) => isConnected));
  const isSole = (selector) => scopes.flatMap((scope) => [...scope.querySelectorAll(selector)]).length === 1;
  const own = marks?.(element) ?? [];
  let [found, path] = [own.find(isSole), positionOf(element)];
  for (let above = element.parentElement; above && !found; above = above.parentElement) {
    const anchor = marks?.(above).find(isSole);
    const below = [...own, CSS.escape(element.localName)].map((mark) => `${anchor} ${mark}`);
    if (anchor) found = below.find(isSole) ?? `${anchor} > ${path}`;
    path = `${positionOf(above)} > ${path}`;
  }
  if (!root.host) return found ?? path;
  return `${selectorOf(root.host, marks)} >> ${found ?? (marks && isSole(path) ? path : `:scope > ${path}`)}`;
}

/** `path` stands in for a selector that turns out to hold a secret. */
function locate(element) {
  if (!element.isConnected) return { selector: "", path: "" };
  const fitting = (selector) => (selector.length <= MAX_SELECTOR ? selector.toWellFormed() : "");
  const path = fitting(selectorOf(element));
  return { selector: fitting(selectorOf(element, marksOf)) || path, path };
}

const describe = (element) => ({ role: roleOf(element), name: nameOf(element), ...locate(element) });
