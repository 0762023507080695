// The review page. What it shows is a list, with this browser's corrections laid over it. The list
// is the one that the page was made from, or a saved one that has been opened here since.
//
// A verdict on a clip is { label, ticked }, where an empty label leaves the clip out. A correction
// is a verdict with the list's verdict that it was made `over`, and its `time`.

const CHECKED = "checked", KEEP = "keep"; // the label of a row that has a question of its own
const byId = id => document.getElementById(id);
const ownRows = rowsOf(page.sheet), figures = document.querySelectorAll("figure");
const clips = [...ownRows].slice(0, figures.length).map(([identity, row], at) => ({
  identity,
  row,
  name: page.videos[at] + identity, // in the memory
  figure: figures[at],
  select: figures[at].querySelector("select"),
  tick: figures[at].querySelector("input"),
}));
const declined = new Set(); // sources of corrections, which are offered again at the next visit
let list, isSaved = true;

function loadList() {
  const opened = memory.get("opened");
  const sheet = opened?.version === page.version ? opened.sheet : page.sheet;
  list = { sheet, rows: sheet === page.sheet ? ownRows : rowsOf(sheet) };
}

const isChecked = row => row?.get("labelled")?.toLowerCase() === CHECKED;
const areEqual = (one, other) => one?.label === other.label && one?.ticked === other.ticked;

function verdictIn(row) {
  return { label: row ? row.get("direction")?.toLowerCase() || KEEP : "", ticked: isChecked(row) };
}

const listedVerdict = clip => verdictIn(list.rows.get(clip.identity));

/** Return the correction that holds for a clip, if any. A later change to its row outdates it. */
function correctionOf(clip) {
  const correction = memory.get(clip.name);
  if (typeof correction?.label !== "string") return null;
  return areEqual(correction.over, listedVerdict(clip)) || correction.time > list.sheet.modified ? correction : null;
}

const verdictOf = clip => correctionOf(clip) ?? listedVerdict(clip);

function correct(clip, { label, ticked }) {
  const over = listedVerdict(clip);
  memory.set(clip.name, areEqual(over, { label, ticked }) ? null : { label, ticked, over, time: Date.now() });
  isSaved = false;
}

const uncorrectedRow = clip => list.rows.get(clip.identity) ?? clip.row;

/** Whether a person has changed a clip's label, which counts as checking it while it differs. */
function isRelabelled(clip) {
  return ![verdictIn(uncorrectedRow(clip)).label, ""].includes(verdictOf(clip).label);
}

/** Return a clip's row as it is to be saved, or null if it is left out. */
function correctedRow(clip) {
  const { label, ticked } = verdictOf(clip), row = new Map(uncorrectedRow(clip));
  if (!label) return null;
  if (isRelabelled(clip)) row.set("direction", label);
  if (ticked || isRelabelled(clip)) {
    if (!isChecked(row)) row.set("labelled", CHECKED);
  } else if (isChecked(row)) {
    row.set("labelled", uncheckedMark(clip));
  }
  return row;
}

/** Return what the column `labelled` said of a clip before it was checked, as far as is known. */
function uncheckedMark(clip) {
  if (!isChecked(clip.row)) return clip.row.get("labelled") ?? "";
  const marks = [...ownRows.values()].map(row => row.get("labelled"));
  return marks.find(mark => mark?.startsWith("computed")) ?? "";
}

/** List the rows to save: all of the list's, and then any that it had left out and gets back. */
function correctedRows() {
  const rows = new Map(list.rows);
  for (const clip of clips) rows.set(clip.identity, correctedRow(clip));
  return [...rows.values()].filter(Boolean);
}

function showClip(clip) {
  const { label } = verdictOf(clip), { select, tick } = clip;
  if (![...select.options].some(option => option.value === label)) select.add(new Option(label), 0);
  select.value = label;
  tick.checked = isChecked(correctedRow(clip));
  tick.disabled = !label || isRelabelled(clip);
  clip.figure.classList.toggle("left-out", !label);
}

function showSummary() {
  const rows = correctedRows();
  byId("count").textContent = `${rows.length} clips, ${rows.filter(isChecked).length} checked`;
  byId("forgetful").hidden = !memory.hasFailed;

  const date = new Date(list.sheet.modified).toLocaleString();
  const corrected = clips.filter(clip => !areEqual(verdictOf(clip), listedVerdict(clip))).length;
  const unknown = [...list.rows.keys()].filter(identity => !ownRows.has(identity)).length;
  byId("source").textContent = [
    `This is ${list.sheet.name ?? page.name} as it was on ${date}`,
    corrected ? `, with ${corrected} correction(s) from this browser.` : ".",
    unknown ? ` ${unknown} of its rows have no preview here, and are saved as they are.` : "",
    " If it has been corrected elsewhere since, open that saved list first, or saving will undo those corrections.",
  ].join("");
}

function showAll() {
  loadList();
  clips.forEach(showClip);
  showSummary();
}

function setUp(clip) {
  const { figure, select, tick } = clip, cell = key => clip.row.get(key) ?? "";
  const end = cell("end") || (cell("duration") && `+${cell("duration")}`);
  const span = end ? `, ${cell("start") || 0} to ${end} s` : cell("start") && `, from ${cell("start")} s`;
  const subject = cell("question") ? `${cell("question")} (${cell("answer")})` : cell("object");
  figure.querySelector(".file").textContent = cell("file");
  figure.querySelector(".details").textContent = span + (subject && `: ${subject}`);
  select.append(...(cell("direction") ? page.choices : [KEEP]).map(label => new Option(label)), new Option("leave out", ""));
  figure.addEventListener("change", ({ target }) => {
    correct(clip, { ...verdictOf(clip), ...(target === select ? { label: select.value } : { ticked: tick.checked }) });
    showClip(clip);
    showSummary();
  });
}

async function openList(file) {
  try {
    const sheet = { ...parseSheet(decode(new Uint8Array(await file.arrayBuffer()))), name: file.name, modified: file.lastModified };
    const identities = [...rowsOf(sheet).keys()];
    if (!identities.some(identity => ownRows.has(identity))) throw new Error("it has none of this page's clips");
    memory.set("opened", { version: page.version, sheet });
    byId("problem").textContent = "";
    showAll();
  } catch (error) {
    byId("problem").textContent = `${file.name} was not opened, since ${error.message}.`;
  }
}

function save() {
  showAll();
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([formatSheet(list.sheet, correctedRows())], { type: "text/csv" }));
  link.download = page.name;
  link.click();
  isSaved = true;
}

/** Find corrections of these very clips that the browser holds for other pages, by their source. */
function otherCorrections() {
  const byName = new Map(clips.map(clip => [clip.name, clip])), found = new Map();
  const add = (source, clip, verdict) => {
    if (!clip || typeof verdict?.label !== "string") return;
    const isUntouched = !memory.get(clip.name) && areEqual(verdict.over, listedVerdict(clip));
    if (!isUntouched || areEqual(verdict, listedVerdict(clip)) || declined.has(source) || memory.get(`took ${source}`)) return;
    if (!found.has(source)) found.set(source, []);
    found.get(source).push([clip, verdict]);
  };
  for (const { key, address, name } of memory.elsewhere()) {
    add(`the page at ${readable(address)}`, byName.get(name), memory.read(key));
  }
  // An earlier release stored them by row number, under a key that like folders share.
  const byIdentity = new Map(clips.map(clip => [clip.identity, clip])), distinct = numberRepeats();
  const numbered = memory.read(page.numbered.key) ?? {};
  page.numbered.rows.forEach((cells, number) => {
    const row = new Map(Object.entries(cells)), clip = byIdentity.get(distinct(identityOf(row)));
    const [label, ticked] = numbered[number] ?? [], over = verdictIn(row);
    add("a page of an earlier motionlens", clip, { label, ticked: Boolean(ticked) && label === over.label, over });
  });
  return found;
}

function readable(address) {
  return address.replace(/(%[0-9a-f]{2})+/gi, escaped =>
    decode(Uint8Array.from(escaped.slice(1).split("%"), digits => parseInt(digits, 16))));
}

/** Ask about other pages' corrections, since only a person can tell a move from a like folder. */
function offer() {
  const [[source, corrections] = []] = otherCorrections();
  byId("offer").hidden = !source;
  if (!source) return;
  byId("offer").firstChild.textContent =
    `This browser holds ${corrections.length} correction(s) of clips like these, made on ${source}. They may be for another folder.`;
  byId("take").onclick = () => {
    for (const [clip, verdict] of otherCorrections().get(source) ?? []) correct(clip, verdict);
    memory.set(`took ${source}`, true);
    showAll();
    offer();
  };
  byId("decline").onclick = () => {
    declined.add(source);
    offer();
  };
}

const player = new IntersectionObserver(entries => {
  for (const { target, isIntersecting } of entries) isIntersecting ? target.play().catch(() => {}) : target.pause();
});
document.querySelectorAll("video").forEach(video => player.observe(video));

// The header stays in view, so what gets the focus must be scrolled to below it, with its video.
const header = document.querySelector("header");
new ResizeObserver(() => {
  document.body.style.setProperty("--header", `${header.offsetHeight + 8}px`);
}).observe(header);
// Only for the keyboard: scrolling under a pointer would make it miss what it is clicking on.
let isPointing = false;
addEventListener("pointerdown", () => isPointing = true);
addEventListener("keydown", () => isPointing = false);
addEventListener("focusin", ({ target }) => {
  if (!isPointing) target.closest("figure, .notice")?.scrollIntoView({ block: "nearest" });
});

clips.forEach(setUp);
showAll();
offer();
byId("save").addEventListener("click", save);
byId("open").addEventListener("click", () => byId("picker").click());
byId("picker").addEventListener("change", async ({ target }) => {
  if (target.files.length) await openList(target.files[0]);
  target.value = ""; // so that the same file can be opened again
});
addEventListener("storage", ({ key }) => (key === null || key.startsWith(memory.here)) && showAll());
addEventListener("beforeunload", event => isSaved || event.preventDefault());
