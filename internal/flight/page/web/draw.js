// Draws a view. Nothing here parses HTML: every string becomes a text node.
/* exported $, element, text, drawView, drawProblem, drawNotice, clearView */
"use strict";

const $ = (id) => document.getElementById(id);

// Children that are falsy are left out, so that a part can be made conditional with &&.
function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

function text(runs) {
  const node = element("span", { class: "text" });
  for (const run of runs) {
    node.append(run.code ? element("span", { class: "code", title: "A character that would not be seen" }, run.text) : run.text);
  }
  return node;
}

const paragraph = (runs) => runs.length > 0 && element("p", {}, text(runs));
const aside = (words) => words && element("p", { class: "muted" }, words);
const mark = ({ state, word }) => element("span", { class: "mark", "data-state": state }, word);
const factRows = (facts) => facts.flatMap((fact) => [element("dt", {}, fact.label), element("dd", {}, text(fact.text))]);

function answer(a) {
  return element("div", { class: "answer" },
    element("div", {}, element("h3", {}, a.question), mark(a)),
    element("div", {}, paragraph(a.text), a.facts.length > 0 && element("dl", {}, ...factRows(a.facts)), aside(a.caveat)));
}

function fieldRows(field) {
  const value = field.text.length > 0 && element("pre", {}, text(field.text));
  const note = field.note && element("p", { class: field.sealed ? "muted sealed" : "muted" }, field.note);
  return [element("dt", {}, field.name[0].toUpperCase() + field.name.slice(1)), element("dd", {}, value, note)];
}

function climb({ leaf, rungs, root }, noun, plural) {
  const stop = (...lines) => element("li", {}, ...lines.flatMap(([words, hash]) => [aside(words), element("code", {}, hash)]));
  const others = ({ first, last }) => (first === last ? `${noun} ${first}` : `${plural} ${first} to ${last}`);
  const reached = (rungs.at(-1)?.node ?? leaf) === root;
  return element("details", {},
    element("summary", {}, "Merkle path"),
    element("ol", { class: "climb" },
      stop([`Start from the hash of this ${noun}`, leaf]),
      ...rungs.map((r) => stop([`Join, on the ${r.left ? "left" : "right"}, the hash of ${others(r)}`, r.sibling], ["which gives", r.node])),
      stop([reached ? "That is the root" : "That is not the root, which is", root])));
}

function check(c) {
  const leaves = c.name === "anchor path" ? ["batch", "batches"] : ["step", "steps"];
  return element("li", { class: "check", "data-state": c.state }, mark(c),
    element("div", {}, element("h3", {}, c.question, " ", element("code", {}, c.name)), paragraph(c.text), c.climb && climb(c.climb, ...leaves)));
}

function drawSummary(s) {
  $("verdict").dataset.state = s.state;
  $("verdict").replaceChildren(
    element("div", { class: "summary" }, mark(s), element("h2", { id: "headline" }, s.headline),
      s.step.length > 0 && element("dl", {}, ...factRows(s.step)), paragraph(s.lead)),
    ...s.answers.map(answer));
  $("verdict").hidden = false;
}

function drawView(view) {
  drawSummary(view);
  $("content").replaceChildren(
    element("h2", { id: "content-title" }, view.valid ? "What it shows" : "What it says, unproven"),
    element("dl", {}, ...factRows(view.facts), ...view.fields.flatMap(fieldRows)));
  $("check-list").replaceChildren(...view.checks.map(check));
  URL.revokeObjectURL($("save").href);
  $("save").href = URL.createObjectURL(new Blob([view.report, "\n"], { type: "application/json" }));
  $("content").hidden = $("checks").hidden = false;
}

// A problem is no verdict on any proof, so it has no hue.
function drawProblem(headline, lead) {
  clearView();
  drawSummary({ state: "idle", word: "not checked", headline, lead, step: [], answers: [] });
}

// A notice is about the visitor's last act, and leaves the verdict as it is. With no runs, it is removed.
function drawNotice(id, runs) {
  $(id).replaceChildren(text(runs));
  $(id).hidden = runs.length === 0;
  if (runs.length > 0) $(id).scrollIntoView({ block: "nearest" });
}

function clearView() {
  for (const id of ["verdict", "chain", "content", "checks"]) $(id).hidden = true;
}
