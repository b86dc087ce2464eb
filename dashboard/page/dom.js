// Builds elements and updates them in place. A string is always text: nothing in this page parses markup.

const events = ['onclick', 'oninput', 'onchange', 'onsubmit', 'onkeydown', 'onpointermove', 'onpointerleave', 'onblur'];

function fill(element, classes, content) {
  if (classes.length) element.setAttribute('class', classes.join(' '));
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name === 'key' || events.includes(name)) element[name] = value;
    else if (name === 'style') element.style.cssText = value;
    else element.setAttribute(name, value === true ? '' : value);
  }
  element.append(...nodesOf(content));
  return element;
}

const nodesOf = content => content.flat(Infinity).filter(node => node !== false && node !== '' && node != null);

/** h('a.button', {href}, 'text', [more]): the attributes are optional. `key` tells update() a row's identity. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split('.');
  return fill(document.createElement(tag), classes, content);
}

export function svg(selector, ...content) {
  const [tag, ...classes] = selector.split('.');
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), classes, content);
}

function updateNode(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === 'open' || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else if (name === 'style') old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  for (const name of events) old[name] = fresh[name];
  if (fresh.matches('input[value]') && old !== document.activeElement) old.value = fresh.value;
  updateChildren(old, [...fresh.childNodes]);
}

function updateChildren(parent, freshNodes) {
  const identity = node => `${node.nodeName} ${node.key ?? ''}`;
  const spare = new Map();
  for (const node of parent.childNodes) {
    if (!spare.has(identity(node))) spare.set(identity(node), []);
    spare.get(identity(node)).push(node);
  }
  const nodes = freshNodes.map(fresh => {
    const old = spare.get(identity(fresh))?.shift();
    if (old) updateNode(old, fresh);
    return old ?? fresh;
  });
  for (const unused of spare.values()) unused.forEach(node => node.remove());
  let place = parent.firstChild;
  for (const node of nodes) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

/** Makes `parent` hold `content`, and keeps the focus, the selection, scrolling and what is unfolded. */
export function update(parent, ...content) {
  updateChildren(parent, nodesOf(content).map(node => (node instanceof Node ? node : new Text(node))));
}

export const byId = id => document.getElementById(id);
