// Building blocks of the pages.  Text only ever becomes a text node.

/** @typedef {Node | string | number | false | null | undefined} Child */

const TONES = {
    good: ["ok", "active", "isolated", "SUCCESS", "done", "kept", "up", "enforce"],
    bad: ["fault", "leak", "missing", "refused", "not isolated", "FAILURE", "failed", "down"],
    warn: ["degraded", "drift", "unknown", "not proved", "suspended", "PENDING", "RUNNING", "observe", "off"],
};

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} attributes
 * @param {...(Child | Child[])} children
 */
export function el(tag, attributes = {}, ...children) {
    const node = document.createElement(tag);

    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === "function") {
            node.addEventListener(name.slice("on".length), value);
        } else if (value || value === 0 || value === "") {
            node.setAttribute(name, value === true ? "" : String(value));
        }
    }
    for (const child of children.flat()) {
        if (child || child === 0) {
            node.append(child instanceof Node ? child : String(child));
        }
    }
    return node;
}

/** @param {string} status */
export function toneOf(status) {
    return Object.entries(TONES).find(([, words]) => words.includes(status))?.[0] ?? "plain";
}

/** @param {?string} status */
export function badge(status) {
    return status && el("span", {class: `badge ${toneOf(status)}`}, status.toLowerCase());
}

/** @param {?string} text */
export function mono(text) {
    return text && el("span", {class: "mono nowrap"}, text);
}

/** @param {string} time */
export function when(time) {
    return el("time", {datetime: time}, new Date(time).toLocaleString("sv"));
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
    return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {...Child} words */
export function empty(...words) {
    return el("p", {class: "empty"}, words);
}

/** @param {unknown} error */
export function failure(error) {
    return el("p", {class: "banner bad error", role: "alert"}, error instanceof Error ? error.message : String(error));
}

/**
 * @param {string} title
 * @param {...(Child | Child[])} tools
 */
export function heading(title, ...tools) {
    return el("div", {class: "bar"}, el("h1", {}, title), ...tools);
}

/**
 * @param {string} title
 * @param {...(Child | Child[])} children
 */
export function card(title, ...children) {
    return el("section", {class: "card"}, title && el("h2", {}, title), ...children);
}

/**
 * @param {string} label
 * @param {() => unknown} action
 * @param {{primary?: boolean, disabled?: boolean}} options
 */
export function button(label, action, {primary = false, disabled = false} = {}) {
    return el("button", {type: "button", id: `do-${label.replaceAll(" ", "-")}`, class: primary && "primary", disabled,
        onclick: action}, label);
}

/**
 * @param {string} label
 * @param {HTMLElement} input
 */
export function field(label, input) {
    return el("label", {class: "field"}, label, input);
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Record<string, (row: Row) => Child | Child[]>} columns
 * @param {Child} none What to say without rows.
 */
export function table(rows, columns, none = "") {
    const most = 500;

    return !rows.length ? empty(none) : el("div", {class: "scroll"},
        el("table", {},
            el("thead", {}, el("tr", {}, Object.keys(columns).map((name) => el("th", {scope: "col"}, name)))),
            el("tbody", {}, rows.slice(0, most).map((row) =>
                el("tr", {}, Object.values(columns).map((cell) => el("td", {}, cell(row))))))),
        rows.length > most && empty(`These are the first ${most} of ${count(rows.length, "row")}.`));
}

/**
 * @param {string} name
 * @param {string} text
 */
export function download(name, text) {
    const href = URL.createObjectURL(new Blob([text]));

    el("a", {href, download: name}).click();
    URL.revokeObjectURL(href);
}
