"use strict";
const $ = (id) => document.getElementById(id);
const gallery = $("gallery");
const config = JSON.parse(gallery.dataset.config);
const scans = [...gallery.children].map((card, index) => ({
  card,
  index,
  name: card.dataset.name,
  flags: card.dataset.flags.split(",").filter(Boolean),
  values: card.dataset.values.split(" "),
  checkbox: card.querySelector("input"),
}));
let activeScan = null;
// A browser restores checkboxes by position, which sorting changes; so their state is stored by name.
const storageKey = `morphovote-ticks:${location.pathname}`;
const storedNames = new Set(JSON.parse(sessionStorage.getItem(storageKey)));
for (const scan of scans) scan.checkbox.checked = storedNames.has(scan.name);

function filterScans() {
  const selected = $("filter").value;
  const text = $("search").value.trim().toLowerCase();
  const predicates = {
    all: () => true,
    flagged: (scan) => scan.flags.length > 0,
    failed: (scan) => "failed" in scan.card.dataset,
    ticked: (scan) => scan.checkbox.checked,
  };
  const predicate = predicates[selected] || ((scan) => scan.flags.includes(selected));
  for (const scan of scans) scan.card.hidden = !(predicate(scan) && scan.name.toLowerCase().includes(text));
  $("count").textContent = `${scans.filter((scan) => !scan.card.hidden).length} shown`;
}

function sortScans() {
  const key = $("sort").value;
  const column = config.measures.indexOf(key);
  const collator = new Intl.Collator("en", { numeric: true });
  const compare =
    key === "name" ? (a, b) => collator.compare(a.name, b.name)
    : column < 0 ? (a, b) => a.index - b.index
    : (a, b) => a.values[column] - b.values[column] || a.index - b.index;
  const sorted = [...scans].sort(compare);
  if ($("reverse").checked) sorted.reverse();
  gallery.replaceChildren(...sorted.map((scan) => scan.card));
  for (const scan of scans) {
    const label = scan.card.querySelector(".sorted");
    label.textContent = column > 1 ? `, ${key} ${scan.values[column]}` : "";
  }
}

// Each line includes the config's existing entries, so it can replace the old line.
function updateConfigLines() {
  const checkedNames = scans.filter((scan) => scan.checkbox.checked).map((scan) => scan.name);
  sessionStorage.setItem(storageKey, JSON.stringify(checkedNames));
  for (const key of ["exclude", "accept"]) {
    const entries = [...config[key], ...checkedNames.filter((name) => !config[key].includes(name))];
    $(key).value = `${key}: [${entries.map((entry) => JSON.stringify(entry)).join(", ")}]`;
  }
  $("config-lines").hidden = checkedNames.length === 0;
}

function openViewer(scan) {
  activeScan = scan;
  const thumbnail = scan.card.querySelector("img");
  $("name").value = scan.name;
  $("tick").checked = scan.checkbox.checked;
  $("about").textContent = [...scan.flags, ...config.measures.map((name, i) => `${name} ${scan.values[i]}`)].join(", ");
  // The page may have been copied without the full-size images.
  $("large").onerror = () => { $("large").onerror = null; $("large").src = thumbnail.src; };
  $("large").src = `${encodeURIComponent(scan.name)}/qc.jpg`;
  $("viewer").showModal();
}

gallery.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button) openViewer(scans.find((scan) => scan.card.contains(button)));
});
gallery.addEventListener("change", updateConfigLines);
$("tick").addEventListener("change", () => { activeScan.checkbox.checked = $("tick").checked; updateConfigLines(); });
$("viewer").addEventListener("click", (event) => { if (event.target === $("viewer")) $("viewer").close(); });
$("close").addEventListener("click", () => $("viewer").close());
$("search").addEventListener("input", filterScans);
$("filter").addEventListener("change", filterScans);
for (const id of ["sort", "reverse"]) $(id).addEventListener("change", sortScans);
for (const button of document.querySelectorAll("[data-copies]")) {
  button.addEventListener("click", () => {
    $(button.dataset.copies).select();
    document.execCommand("copy"); // the Clipboard API needs a permission that file: URLs lack
  });
}
filterScans();
updateConfigLines();
