// Takes a proof from the visitor, has the worker verify it, and shows the latest answer.
/* global $, drawView, drawProblem, drawNotice, clearView, drawForm, drawFormProblems, readChoices */
"use strict";

// The program is at the end of the file, and may still be arriving when a proof does.
const arrived = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
const workerPolicy = self.trustedTypes?.createPolicy("worker", { createScriptURL: (url) => url });

let worker;
// The one question whose answer may be shown: { id, origin, file, choices }.
let latest = { id: 0 };
// The proof on the screen, if there is one: { origin, file, settled }. It is settled once the chain has answered for it.
let shown;

function startWorker() {
  const url = URL.createObjectURL(new Blob([$("worker").textContent], { type: "text/javascript" }));
  const started = new Worker(workerPolicy?.createScriptURL(url) ?? url);
  started.onmessage = ({ data }) => data.id === latest.id && showAnswer(data);
  started.onerror = (event) => {
    started.terminate();
    worker = undefined;
    showProblem("The verifier stopped", `It needs a recent browser, with WebAssembly. This one says: ${event.message ?? "nothing"}`);
  };
  started.postMessage({ program: $("program").textContent });
  return started;
}

// Makes every earlier question stale, and returns the new one.
function begin(progress) {
  $("status").textContent = progress;
  drawNotice("input-notice", []);
  drawNotice("ask-notice", []);
  document.querySelector("main").ariaBusy = true;
  return (latest = { id: latest.id + 1 });
}

function end(announcement) {
  $("status").textContent = announcement;
  $("progress").hidden = true;
  $("ask-button").textContent = "Ask the chain";
  document.querySelector("main").ariaBusy = false;
}

async function send(question, file, choices) {
  Object.assign(question, { file, choices });
  await arrived;
  if (question === latest) (worker ??= startWorker()).postMessage(question);
}

// Says what went wrong, and that the result on the screen still stands.
function keepShown(reason) {
  const [id, kept] = latest.choices
    ? ["ask-notice", " The result above is unchanged."]
    : ["input-notice", ` What you pasted was not used. The result below is still for “${shown.origin}”.`];
  drawNotice(id, [...reason, { text: kept }]);
  end($(id).textContent);
}

function showProblem(headline, reason) {
  const runs = typeof reason === "string" ? [{ text: reason }] : reason;
  if (shown) return keepShown(runs);
  drawProblem(headline, runs);
  end($("verdict").innerText);
}

function showAnswer({ view, problem }) {
  if (!view) showProblem("This cannot be read as a proof", problem);
  else if (latest.choices) showChainAnswer(view);
  else showProof(view);
}

function showProof(view) {
  shown = { origin: latest.origin, file: latest.file, settled: false };
  showOrigin(latest.origin);
  drawView(view);
  drawForm(view.form);
  end(view.headline);
}

// An ask that fails takes nothing away from one that was answered.
function showChainAnswer(view) {
  const wrong = drawFormProblems(view.form);
  if (wrong) {
    wrong.focus();
    return end($(`${wrong.id}-problem`).textContent);
  }
  const settled = view.unread.length === 0 || view.state === "divergent";
  if (shown.settled && !settled) return keepShown(view.unread);
  shown.settled = settled;
  drawView(view);
  $("verdict").scrollIntoView({ block: "start" });
  end(view.headline);
}

function showOrigin(origin) {
  document.body.classList.add("open");
  $("origin").textContent = origin;
  // The address must not go on naming a proof that is no longer the one shown.
  if (!latest.linked && location.hash) history.replaceState(null, "", location.pathname + location.search);
}

// Opens a proof from a promise of its file. The last one's verdict goes at once, unless this one is pasted:
// a paste is easily made by mistake, so it must first turn out to be a proof.
async function openProof(origin, promised, { pasted = false, linked = false } = {}) {
  const question = Object.assign(begin("Checking…"), { origin: origin.replace(/[\p{Cc}\p{Cf}]/gu, "\ufffd"), linked });
  if (!pasted || !shown) {
    shown = undefined;
    clearView();
    showOrigin(question.origin);
  }
  $("progress").textContent = "Checking…";
  $("progress").hidden = false;
  try {
    await send(question, await promised, null);
  } catch (error) {
    if (question === latest) showProblem("The proof could not be loaded", error.message);
  }
}

function openText(pasted) {
  $("pasted").value = "";
  if (pasted.trim()) return openProof("pasted text", new Blob([pasted]), { pasted: true });
  const advice = "There is no text to check. Copy the whole disclosure, from { to }, and paste it here, or choose its file.";
  drawNotice("input-notice", [{ text: advice }]);
  $("status").textContent = advice;
}

function openTransfer({ files }, pasted) {
  if (files.length > 1) openProof(`${files.length} files`, Promise.reject(new Error("Give one file at a time.")));
  else if (files.length === 1) openProof(files[0].name, files[0]);
  else openText(pasted);
}

async function fetchLinked(path) {
  const url = new URL(path, location.href);
  if (!/^https?:$/.test(url.protocol) || url.origin !== location.origin) {
    throw new Error("A link can name only a proof on the server that this page came from. Save the proof, and choose its file.");
  }
  // The mode also refuses a redirect to another server.
  const response = await fetch(url, { mode: "same-origin" }).catch(() => {
    throw new Error("The server did not hand it over: it is out of reach, or points to another.");
  });
  if (!response.ok) throw new Error(`The server answers with HTTP ${response.status}. The proof may not have been published.`);
  return response.blob();
}

// A link names a proof, and nothing else.
function openLinked() {
  const path = new URLSearchParams(location.hash.slice(1)).get("proof");
  if (path) openProof("linked proof", fetchLinked(path), { linked: true });
}

$("choose").addEventListener("click", () => $("file").click());
$("file").addEventListener("change", ({ target }) => {
  if (target.files.length > 0) openTransfer(target, "");
  target.value = ""; // so that the same file can be chosen again
});
$("paste").addEventListener("submit", (event) => {
  event.preventDefault();
  openText($("pasted").value);
});
$("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  $("ask-button").textContent = "Asking…";
  send(begin("Asking the chain…"), shown.file, readChoices());
});
addEventListener("paste", (event) => {
  if (event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  const { files } = event.clipboardData;
  if (files.length === 1) openProof(files[0].name, files[0], { pasted: true });
  else openText(event.clipboardData.getData("text/plain"));
});
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  document.body.classList.remove("dragging");
  if (event.target instanceof HTMLInputElement && event.dataTransfer.files.length === 0) return;
  event.preventDefault();
  openTransfer(event.dataTransfer, event.dataTransfer.getData("text/plain"));
});
addEventListener("hashchange", openLinked);

arrived.then(() => (worker ??= startWorker()));
openLinked();
