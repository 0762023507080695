// Reading and writing a clip list. A sheet has its cells as they were written, as Sheet does in
// reading.py. A row is a Map from a column's key to its cell.

const TITLE_LINES = 20; // how far down a header is looked for
const MEANINGS = page.meanings.map(([meaning, pattern]) => [meaning, new RegExp(`^(?:${pattern})$`)]);

/** Return each column's key: its meaning if it has one, and else its name and which repeat it is. */
function keysOf(header) {
  const distinct = numberRepeats();
  return header.map(name => {
    const squeezed = name.toLowerCase().replace(/[^a-z0-9]/g, "");
    return MEANINGS.find(([, pattern]) => pattern.test(squeezed))?.[0] ?? distinct(name);
  });
}

/** Return a function that appends to a text how often it has been given that text. */
function numberRepeats() {
  const counts = new Map();
  return text => `${text}#${counts.set(text, (counts.get(text) ?? 0) + 1).get(text)}`;
}

/** Return a sheet's rows in their order, by what tells each clip from the others. */
function rowsOf(sheet) {
  const keys = keysOf(sheet.header), distinct = numberRepeats();
  const rows = sheet.rows.map(cells => new Map(keys.map((key, at) => [key, cells[at] ?? ""])));
  return new Map(rows.map(row => [distinct(identityOf(row)), row]));
}

/** Describe a row's clip, in a way that outlasts a spreadsheet's rewriting of its numbers. */
function identityOf(row) {
  const cell = key => row.get(key) ?? "";
  const number = key => {
    const value = cell(key).replace(",", ".").split(":").reduce((sum, part) => 60 * sum + Number(part), 0);
    return Number.isNaN(value) ? cell(key) : value;
  };
  const file = cell("file").replaceAll("\\", "/").replace(/^\.\//, "").normalize();
  const place = ["start", "end", "duration", "x1", "y1", "x2", "y2"].map(number);
  return JSON.stringify([file, ...place, cell("object").toLowerCase(), cell("question")]);
}

/** Decode a file in any encoding that Excel saves: UTF-8, UTF-16 or Windows' own. */
function decode(bytes) {
  const marked = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2).join()];
  try {
    return new TextDecoder(marked ?? "utf-8", { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}

/** Yield the cells of each line of delimited text. */
function* linesOf(text, delimiter) {
  const cell = new RegExp(` *(?:"([^"]*(?:""[^"]*)*)"|(?![ "])([^${delimiter}\n]*))(${delimiter}|\n|$)`, "y");
  for (let cells = []; cell.lastIndex < text.length || cells.length; ) {
    const start = cell.lastIndex, found = cell.exec(text);
    if (!found) throw new Error(`line ${text.slice(0, start).split("\n").length} has a stray quotation mark`);
    cells.push(found[1]?.replaceAll('""', '"') ?? found[2]);
    if (found[3] !== delimiter) yield cells.splice(0);
  }
}

/** Parse a clip list, or throw an Error that says why the text is none. */
function parseSheet(text) {
  for (const delimiter of ",;\t") {
    const lines = linesOf(text.replace(/\r\n?/g, "\n"), delimiter), above = linesToHeader(lines);
    if (!above) continue;
    const header = above.pop();
    const rows = [...lines].map(cells => cells.map(cell => cell.trim())).filter(cells => cells.some(Boolean));
    if (rows.some(cells => cells.slice(header.length).some(Boolean))) throw new Error("a row has more cells than the header");
    return { above, header, rows, delimiter };
  }
  throw new Error("it has no header with the columns file and direction");
}

/** Take the lines up to and with the header. Return null if this delimiter gives none. */
function linesToHeader(lines) {
  const taken = [];
  try {
    for (let line; taken.length < TITLE_LINES && !(line = lines.next()).done; ) {
      taken.push(line.value);
      const keys = keysOf(line.value);
      if (keys.includes("file") && (keys.includes("direction") || keys.includes("question"))) return taken;
    }
  } catch {
    // Quotation marks that are stray under this delimiter may be right under the next.
  }
  return null;
}

/** Write rows in the form of a sheet. A column that the sheet lacks is added if a row needs it. */
function formatSheet(sheet, rows) {
  const keys = keysOf(sheet.header), header = [...sheet.header];
  for (const row of rows) {
    for (const [key, cell] of row) {
      if (!cell || keys.includes(key)) continue;
      keys.push(key);
      header.push(key.replace(/#\d+$/, ""));
    }
  }
  const needsQuotes = new RegExp(`["\n${sheet.delimiter}]|^ `);
  const quoted = cell => needsQuotes.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
  const lines = [...sheet.above, header, ...rows.map(row => keys.map(key => row.get(key) ?? ""))];
  return lines.map(cells => cells.map(quoted).join(sheet.delimiter) + "\n").join("");
}
