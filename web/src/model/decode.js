// Decodes the profile that src/export/html_writer.c embeds in the page.

/**
 * The position of one column in the decompressed data.
 * @typedef {object} ColumnEntry
 * @property {string} name
 * @property {"uint8" | "uint16" | "uint32" | "float32"} type
 * @property {number} offset In bytes.
 * @property {number} length In elements.
 * @property {string[]} [labels] For an enum column, the name of each value.
 */

/**
 * @typedef {"native" | "kernel" | "jit" | "truncation"} SymbolKind
 * @typedef {"onCpu" | "blocked" | "runnable"} TimeKind
 * @typedef {"before" | "after"} Side
 * @typedef {"nanoseconds" | "count"} Unit
 * @typedef {"clean" | "minorLoss" | "misleading" | "noSamples"} QualityLevel
 * @typedef {{direction: "increase" | "decrease", text: string}} Change
 */

/**
 * @typedef {object} Description
 * @property {string} title
 * @property {{name: string, unit: Unit}[]} events The weights are those of the first event.
 * @property {boolean} isDiff
 * @property {number} startTimestampNs The origin of the time axis, on the clock of the samples.
 * @property {number} durationNs
 * @property {number} timeStepCount The number of time steps in `durationNs`.
 * @property {{level: QualityLevel, summary: string}} quality
 * @property {string} qualityText The output of `sonde info`.
 * @property {string[]} images
 * @property {string[]} names By symbol.
 * @property {string[]} threads
 * @property {{start: number, end: number}[]} losses Spans with lost samples, from 0 to 1.
 * @property {{symbol: number, label: string, text: string}[]} lines The hot source lines.
 * @property {Record<number, Change | undefined>} changes The significant changes, by symbol.
 * @property {ColumnEntry[]} columns
 */

/** @typedef {Uint8Array | Uint16Array | Uint32Array | Float32Array} Column */

/**
 * @template {string} Label
 * @typedef {{values: Column, labels: Label[]}} EnumColumn
 */

/**
 * The call tree. Node 0 is the root, and a parent precedes its children.
 * @typedef {object} NodeTable
 * @property {number} count
 * @property {Column} parent
 * @property {Column} frame
 * @property {Uint32Array} firstChild 0 for a leaf.
 * @property {Uint32Array} nextSibling 0 for the last child.
 */

/**
 * @typedef {object} RowTable
 * @property {number} count
 * @property {Column} node
 * @property {Column} thread
 * @property {Column} line The index in `lines` plus one, or 0 for none.
 * @property {EnumColumn<TimeKind>} timeKind
 * @property {EnumColumn<Side>} side
 * @property {Column} timeStep
 * @property {Column} sampleCount
 * @property {Column} weight
 */

/**
 * @typedef {{image: Column, kind: EnumColumn<SymbolKind>}} SymbolTable
 * @typedef {Description & {symbols: SymbolTable, nodes: NodeTable, rows: RowTable}} Profile
 */

const ARRAY_TYPES = {
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  float32: Float32Array,
};

/** Creates views of the columns in a buffer, by name. */
class ColumnReader {
  /**
   * @param {ColumnEntry[]} entries
   * @param {ArrayBuffer} buffer
   */
  constructor(entries, buffer) {
    this.entries = entries;
    this.buffer = buffer;
  }

  /** @param {string} name */
  getEntry(name) {
    const entry = this.entries.find((candidate) => candidate.name === name);
    if (!entry) throw new Error(`column ${name} is missing`);
    return entry;
  }

  /**
   * @param {string} name
   * @param {number} expectedLength
   * @returns {Column}
   */
  readColumn(name, expectedLength) {
    const { type, offset, length } = this.getEntry(name);
    if (!Object.hasOwn(ARRAY_TYPES, type))
      throw new Error(`column ${name} has unknown type ${type}`);
    if (length !== expectedLength)
      throw new Error(`column ${name} has ${length} elements, expected ${expectedLength}`);
    const endOffset = offset + length * ARRAY_TYPES[type].BYTES_PER_ELEMENT;
    if (endOffset > this.buffer.byteLength)
      throw new Error(`column ${name} ends at byte ${endOffset} of ${this.buffer.byteLength}`);
    return new ARRAY_TYPES[type](this.buffer, offset, length);
  }

  /**
   * @template {string} Label
   * @param {string} name
   * @param {number} expectedLength
   * @returns {EnumColumn<Label>}
   */
  readEnumColumn(name, expectedLength) {
    const { labels } = this.getEntry(name);
    if (!labels) throw new Error(`column ${name} has no labels`);
    return {
      values: this.readColumn(name, expectedLength),
      labels: /** @type {Label[]} */ (labels),
    };
  }
}

/** @param {string} base64 */
async function decompressColumns(base64) {
  try {
    const text = atob(base64);
    const bytes = new Uint8Array(text.length);
    for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    return await new Response(stream).arrayBuffer();
  } catch (cause) {
    throw new Error("the column data is not a complete base64-encoded zlib stream", { cause });
  }
}

/**
 * @param {ColumnReader} reader
 * @returns {NodeTable}
 */
function readNodes(reader) {
  const count = reader.getEntry("node.parent").length;
  const parent = reader.readColumn("node.parent", count);
  const firstChild = new Uint32Array(count);
  const nextSibling = new Uint32Array(count);
  for (let node = count - 1; node > 0; node--) {
    // A cycle would make the tree traversals loop forever.
    if (parent[node] >= node)
      throw new Error(`node ${node} has parent ${parent[node]}, expected a lower index`);
    nextSibling[node] = firstChild[parent[node]];
    firstChild[parent[node]] = node;
  }
  return { count, parent, frame: reader.readColumn("node.frame", count), firstChild, nextSibling };
}

/**
 * @param {ColumnReader} reader
 * @returns {RowTable}
 */
function readRows(reader) {
  const count = reader.getEntry("row.node").length;
  return {
    count,
    node: reader.readColumn("row.node", count),
    thread: reader.readColumn("row.thread", count),
    line: reader.readColumn("row.line", count),
    timeKind: reader.readEnumColumn("row.timeKind", count),
    side: reader.readEnumColumn("row.side", count),
    timeStep: reader.readColumn("row.timeStep", count),
    sampleCount: reader.readColumn("row.sampleCount", count),
    weight: reader.readColumn("row.weight", count),
  };
}

/**
 * Decodes the contents of the page's two data elements. Rejects if either is corrupt.
 * @param {string} descriptionJson
 * @param {string} columnsBase64
 * @returns {Promise<Profile>}
 */
export async function decodeProfile(descriptionJson, columnsBase64) {
  /** @type {Description} */
  const description = JSON.parse(descriptionJson);
  const reader = new ColumnReader(description.columns, await decompressColumns(columnsBase64));
  const symbolCount = description.names.length;
  return {
    ...description,
    symbols: {
      image: reader.readColumn("symbol.image", symbolCount),
      kind: reader.readEnumColumn("symbol.kind", symbolCount),
    },
    nodes: readNodes(reader),
    rows: readRows(reader),
  };
}

/**
 * @param {Profile} profile
 * @param {number} symbol
 */
export function getImageName(profile, symbol) {
  return profile.images[profile.symbols.image[symbol]];
}
