// Takes a proof from the visitor, has the worker verify it, and shows the latest answer.
/* global $, drawView, drawProblem, clearView, drawForm, drawFormProblems, readChoices */
"use strict";

// The program is at the end of the file, and may still be arriving when a proof does.
const arrived = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
const workerPolicy = self.trustedTypes?.createPolicy("worker", { createScriptURL: (url) => url });

let worker;
// The one question whose answer may be shown: { id, file, choices }.
let latest = { id: 0 };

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

function showProblem(headline, reason) {
  drawProblem(headline, [{ text: reason }]);
  end(`${headline}. ${reason}`);
}

function showAnswer({ view, problem }) {
  if (!view) {
    drawProblem("This cannot be read as a proof", problem);
    return end($("verdict").innerText);
  }
  drawView(view);
  if (!latest.choices) {
    drawForm(view.form);
    return end(view.headline);
  }
  const wrong = drawFormProblems(view.form);
  if (wrong) wrong.focus();
  else $("verdict").scrollIntoView({ block: "nearest" });
  end(wrong ? $(`${wrong.id}-problem`).textContent : view.headline);
}

// Opens a proof from a promise of its file. The last one's verdict goes at once.
async function openProof(origin, promised) {
  const question = begin("Checking…");
  clearView();
  document.body.classList.add("open");
  $("origin").textContent = origin.replace(/[\p{Cc}\p{Cf}]/gu, "\ufffd");
  $("progress").textContent = "Checking…";
  $("progress").hidden = false;
  try {
    await send(question, await promised, null);
  } catch (error) {
    if (question === latest) showProblem("The proof could not be loaded", error.message);
  }
}

function openOwn(origin, file) {
  // The address must not go on naming a proof that is no longer the one shown.
  if (location.hash) history.replaceState(null, "", location.pathname + location.search);
  openProof(origin, file);
}

function openText(pasted) {
  $("pasted").value = "";
  if (pasted.trim()) openOwn("pasted text", new Blob([pasted]));
}

function openTransfer({ files }, pasted) {
  if (files.length > 1) openProof(`${files.length} files`, Promise.reject(new Error("Give one file at a time.")));
  else if (files.length === 1) openOwn(files[0].name, files[0]);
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
  if (path) openProof("linked proof", fetchLinked(path));
}

$("choose").addEventListener("click", () => $("file").click());
$("file").addEventListener("change", ({ target }) => {
  openTransfer(target, "");
  target.value = ""; // so that the same file can be chosen again
});
$("paste").addEventListener("submit", (event) => {
  event.preventDefault();
  openText($("pasted").value);
});
$("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  const { file } = latest;
  $("ask-button").textContent = "Asking…";
  send(begin("Asking the chain…"), file, readChoices());
});
addEventListener("paste", (event) => {
  if (event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  openTransfer(event.clipboardData, event.clipboardData.getData("text/plain"));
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
