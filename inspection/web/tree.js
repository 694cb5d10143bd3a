"use strict";

// Nodes grouped by the parts of their names: /layer1/conv1/Conv is in layer1, then in conv1.

const MEASURES = ["parameters", "macs", "seconds"];

function newGroup(label) {
  return { label, children: [], groups: new Map(), count: 0, parameters: 0, macs: 0, seconds: 0 };
}

function nameParts(name) {
  return name.split(name.includes("/") ? "/" : ".").filter(Boolean);
}

function leafOf(node, label) {
  return { label, node, count: 1, parameters: node.parameters, macs: node.macs, seconds: node.seconds };
}

function groupedByName(nodes) {
  const root = newGroup("");
  for (const node of nodes) {
    const parts = nameParts(node.name);
    const leaf = leafOf(node, parts.pop() ?? node.operator);
    let group = addTo(root, leaf);
    for (const part of parts) {
      if (!group.groups.has(part)) {
        group.groups.set(part, newGroup(part));
        group.children.push(group.groups.get(part));
      }
      group = addTo(group.groups.get(part), leaf);
    }
    group.children.push(leaf);
  }
  root.children = root.children.map(withoutLoneGroups);
  return root;
}

function addTo(group, leaf) {
  for (const key of ["count", ...MEASURES]) group[key] += leaf[key];
  return group;
}

// A group of one item would only cost a click.
function withoutLoneGroups(item) {
  while (item.children?.length === 1) {
    item = { ...item.children[0], label: `${item.label}/${item.children[0].label}` };
  }
  return item.children ? { ...item, children: item.children.map(withoutLoneGroups) } : item;
}

function holds(item, node) {
  return item.node === node || (item.children ?? []).some((child) => holds(child, node));
}
