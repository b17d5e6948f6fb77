// The form that chooses whom to ask.
/* global $, element, text */
/* exported drawForm, drawFormProblems, readChoices */
"use strict";

// The endpoint that the visitor typed for each chain, kept for their next proof and not beyond the tab.
const typedEndpoints = new Map();

function field(id, label, hint, value, placeholder) {
  const input = element("input", {
    id, value, placeholder, spellcheck: false, autocapitalize: "none", "aria-describedby": `${id}-problem ${id}-hint`,
  });
  return element("div", { class: "field" }, element("label", { for: id }, label), input,
    element("p", { id: `${id}-problem`, class: "problem", hidden: "" }),
    element("p", { id: `${id}-hint`, class: "muted hint" }, hint));
}

function endpointField(endpoint, i) {
  const hint = endpoint.public ? `A public one is ${endpoint.public}. Any provider's URL will do.` : "Any provider's URL for that chain, or your own node's.";
  const node = field(`endpoint-${i}`, endpoint.label, hint, typedEndpoints.get(endpoint.chainId) ?? endpoint.public, "https://");
  node.addEventListener("input", (event) => typedEndpoints.set(endpoint.chainId, event.target.value));
  return node;
}

// A contract or a wallet that was named for one proof is not carried over to the next.
function drawForm(form) {
  $("chain").hidden = !form;
  if (!form) return;
  const easHint = form.wellKnownEAS
    ? "Where anchors are kept. Leave it blank for the well-known one: a contract of the other side's choosing can say anything."
    : "Where anchors are kept. None is well known on this chain. Name one that you trust: a contract of the other side's choosing can say anything.";
  const walletHint = "Only if you know that the agent pays from another address than the key that signed.";
  $("endpoints").replaceChildren(...form.endpoints.map(endpointField));
  $("extras").replaceChildren();
  if (form.anchored) $("extras").append(field("eas", "EAS contract", easHint, "", form.wellKnownEAS || "0x"));
  if (form.claims) $("extras").append(field("wallet", "Agent's wallet", walletHint, "", "0x"));
  $("more").open = form.anchored && !form.wellKnownEAS;
}

// Returns the first field that has a problem, if any does.
function drawFormProblems(form) {
  const problems = [...form.endpoints.map((e, i) => [`endpoint-${i}`, e.problem]), ["eas", form.easProblem], ["wallet", form.walletProblem]];
  for (const [id, problem] of problems.filter(([id]) => $(id))) {
    $(id).setAttribute("aria-invalid", problem.length > 0);
    $(`${id}-problem`).replaceChildren(text(problem));
    $(`${id}-problem`).hidden = problem.length === 0;
  }
  const first = $("ask").querySelector('[aria-invalid="true"]');
  if ($("more").contains(first)) $("more").open = true;
  return first;
}

function readChoices() {
  return {
    endpoints: [...$("endpoints").querySelectorAll("input")].map((input) => input.value),
    eas: $("eas")?.value ?? "",
    wallet: $("wallet")?.value ?? "",
  };
}
