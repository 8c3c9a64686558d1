// What the page and its backend say to each other.

/**
 * @typedef {number[]} Index An element's position on each axis.
 * @typedef {[number, number]} Pair
 * @typedef {number[]} Color Red, green and blue, up to 255.
 * @typedef {"tensor" | "reference" | "error"} Part
 * @typedef {"heat" | "line" | "image"} Mode
 */

/**
 * @typedef {object} State
 * @property {"stopped" | "running" | "busy" | "absent" | "files" | "report" | "hunt" | "gone"} state
 * @property {number} [moment] The id of the state, which every request repeats. It changes once what was read may no longer hold.
 * @property {string} [place] The function and the line.
 * @property {number} [finding] Differs for each finding of a hunt, while the program is stopped at one.
 * @property {{number: number, key: string, against: string}} [subject] What the last command asked to see.
 */

/**
 * @typedef {object} Palette
 * @property {Color[]} sequential
 * @property {Color[]} diverging
 * @property {Color} nan
 * @property {Color} posinf
 * @property {Color} neginf
 * @property {Color} above
 * @property {Color} below
 */

/**
 * @typedef {object} Health Empty for a step of a hunt that was not measured.
 * @property {number} [nan]
 * @property {number} [inf]
 * @property {boolean} [is_bad]
 * @property {string[]} [warnings]
 * @property {Pair} [range] Of the finite values.
 * @property {string} [range_text]
 * @property {string} [signature]
 * @property {boolean} [has_changed]
 * @property {boolean} [is_new] The list did not have it then.
 * @property {string} [since] The stop with which that compares.
 * @property {{result: string, text: string, snr?: number}} [difference] From its reference.
 * @property {string} [error]
 */

/**
 * @typedef {object} Row
 * @property {string} name
 * @property {string} key What requests call it: an operand, where it has one.
 * @property {string} [signature]
 * @property {string} [reference] The key of its partner.
 * @property {boolean} [has_values]
 * @property {number} [step] Of a hunt.
 * @property {string} [module]
 * @property {boolean} [is_finding]
 * @property {boolean} [is_at_stop] The program is stopped at this finding.
 * @property {string} [error]
 * @property {Health} [health]
 * @property {ImageData | null} [thumbnail] Null if there is none to be had.
 */

/**
 * @typedef {object} Group
 * @property {"list" | "added" | "tree" | "run" | "hunt"} kind
 * @property {string} title
 * @property {Row[]} rows
 * @property {string[]} remarks
 * @property {string[]} unchecked What was not looked at, and why.
 * @property {Finding} [finding] A hunt's latest.
 */

/**
 * @typedef {{name: string, since?: number, points: [step: number, magnitude: number, text: string][]}} Curve
 * @typedef {object} Finding
 * @property {string} title
 * @property {[string, string][]} facts Some are empty.
 * @property {{place: string, text: string} | null} [source]
 * @property {Curve[]} curves
 * @property {string} text Whole lines, as the hunt has printed them.
 */

/**
 * @typedef {object} Subject What a request is about.
 * @property {string} key
 * @property {string} [against]
 * @property {boolean} [is_against_previous]
 * @property {Part} [part]
 */

/** @typedef {Pick<Subject, "against" | "is_against_previous">} Reference */

/**
 * @typedef {object} Description
 * @property {string} expression
 * @property {string} signature
 * @property {string} dtype
 * @property {number[]} shape
 * @property {string} details
 * @property {string} note
 * @property {boolean} is_complex
 * @property {number[]} bit_fields
 * @property {number[]} [block] In a report: the lengths of the least part that it has.
 */

/**
 * @typedef {object} Statistics
 * @property {[string, string][]} measures
 * @property {string[]} warnings
 * @property {Record<string, Index | null>} places By the label of a measure.
 * @property {{edges: string[], counts: number[]} | null} histogram
 */

/**
 * @typedef {{is_close: boolean, rows: [string, string][], worst: Index | null}} Comparison The first row is the verdict.
 * @typedef {{index: Index, value: string, bits: string, block?: number[]}} Element Or, in a report, a block of those lengths.
 * @typedef {{range: Pair, digits: number}} AutomaticScale With the digits of its ends.
 * @typedef {{start: Index, size: Pair}} Box Some rows and columns. The request says which axes those are, or -1.
 * @typedef {{numbers: Float64Array}} Cells Box by box and row by row. A cell of a heat map is its value of the
 *   greatest magnitude; any other is its least and its greatest. With a NaN in it, it is NaN.
 */

/**
 * Each request by its name: what it sends, and what it gets.
 * @typedef {object} Requests
 * @property {[{outdated: number, rereads_files: boolean}, State]} state The state with that id ends.
 * @property {[{}, Palette]} palette
 * @property {[{}, {groups: Group[]}]} list
 * @property {[{keys: string[]}, {healths: Health[]}]} health For the first few of the keys.
 * @property {[Subject, Cells & {columns: number, scale: AutomaticScale}]} thumbnail
 * @property {[Subject, Description]} describe
 * @property {[Subject, Statistics]} statistics
 * @property {[Subject, Comparison]} compare
 * @property {[Subject, {}]} keep A large tensor, to compare with at the next stop.
 * @property {[Subject & {axes: Pair, steps: Pair, boxes: Box[], mode: Mode, scale_includes?: number[]},
 *   Cells & {scale?: AutomaticScale}]} picture With `scale_includes`, it has a scale that also covers those.
 * @property {[Subject & {axes: Pair, boxes: Box[]}, {texts: string[]}]} texts
 * @property {[Subject & {axes: Pair, box: Box, wants_block?: boolean}, Element]} element The one that gives the box its colour.
 * @property {[Subject & {what: "nan" | "inf", after: Index | null}, {index: Index | null}]} search
 */

/**
 * @typedef {<Name extends keyof Requests>(name: Name, request: Requests[Name][0], signal?: AbortSignal)
 *   => Promise<Requests[Name][1]>} Query
 */

export {};
