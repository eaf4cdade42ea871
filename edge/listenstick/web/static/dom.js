// Builds nodes and keeps the page in step with them. Strings go in as text, never as markup.

export const present = (children) => children.flat(Infinity).filter(Boolean);

export function html(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...present(children));
  return node;
}

export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...present(children));
  return node;
}

// Says which node of the last drawing this one is, where its tag and class do not.
export const keyed = (key, node) => Object.assign(node, { key });
const keyOf = (node) => `${node.nodeName} ${node.key ?? node.getAttribute?.("class")}`;

// Changes only what differs, so that text which the reader has selected stays selected.
export function patch(parent, wanted) {
  const unused = [...parent.childNodes];
  const nodes = wanted.map((fresh) => {
    const at = unused.findIndex((old) => keyOf(old) === keyOf(fresh));
    return at < 0 ? fresh : updated(unused.splice(at, 1)[0], fresh);
  });
  for (const old of unused) old.remove();
  nodes.forEach((node, i) => {
    if (parent.childNodes[i] !== node) parent.insertBefore(node, parent.childNodes[i] ?? null);
  });
}

function updated(old, fresh) {
  // A viewer draws its own children.
  if (old.isEqualNode(fresh) || old.classList?.contains("viewer")) return old;
  if (old instanceof Text) {
    const [was, is] = [old.data, fresh.data];
    let [head, tail] = [0, 0];
    const most = Math.min(was.length, is.length);
    while (head < most && was[head] === is[head]) head++;
    while (head + tail < most && was.at(-1 - tail) === is.at(-1 - tail)) tail++;
    old.replaceData(head, was.length - head - tail, is.slice(head, is.length - tail));
    return old;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  patch(old, [...fresh.childNodes]);
  return old;
}
