// The operations, and the audit log.
import {get, refresh} from "./api.js";
import {chip, loadTenants} from "./devices.js";
import {notify} from "./dialog.js";
import {badge, button, card, download, el, field, heading, mono, table, when} from "./dom.js";

/** @import {LogRecord, Operation, Page} from "./types.js" */

const DAY_MS = 86_400_000;

/** @type {Record<string, string>} */
const filters = {since: new Date(Date.now() - DAY_MS).toISOString().slice(0, 10), tenant: "", host: "", device: "", actor: ""};
let query = toQuery();

function toQuery() {
    return String(new URLSearchParams(Object.entries(filters).filter(([, value]) => value)));
}

/** @type {Page<{operations: Operation[]}>} */
export const operationsPage = {
    title: "Operations",
    load: () => get("operations"),
    draw: ({operations}) => [
        heading("Operations"),
        card("", table(operations, {
            State: (row) => badge(row.status), Asked: (row) => when(row.created), By: (row) => row.actor,
            Command: (row) => el("code", {}, row.command.filter((word) => word !== "--json").join(" ").slice(0, 300) || row.type),
            Detail: (row) => row.error,
        }, "Nothing has been changed through the API or the console in the last day.")),
    ],
};

/** @param {{text: string, warning: string}} csv */
function saveLog({text, warning}) {
    download("onefabric-log.csv", text);
    if (warning) {
        notify(`The file may be incomplete: ${warning}`);
    }
}

/** @type {Page<{records: LogRecord[], warning?: string}>} */
export const logPage = {
    title: "Log",

    // A search that is refused must leave the form to correct it in.
    load: async () => (await Promise.all([get(`log?${query}`).catch((error) => ({records: [], warning: error.message})),
        loadTenants().catch(() => null)]))[0],

    draw: ({records, warning}) => [
        heading("Log", button("Download CSV", () => get(`log?${query}&csv=true`.replace("?&", "?"))
            .then(saveLog, (error) => notify(error.message)))),
        el("form", {class: "bar filters", onsubmit: (event) => {
            event.preventDefault();
            query = toQuery();
            refresh();
        }}, Object.keys(filters).map((name) => field(name[0].toUpperCase() + name.slice(1),
            el("input", {id: `log-${name}`, value: filters[name], oninput: (event) => filters[name] = event.target.value}))),
        el("button", {id: "search"}, "Search")),
        warning ? el("p", {class: "banner warn", role: "alert"}, warning) : "",
        card("", table(records.toReversed(), {
            Time: (row) => when(row.time), Actor: (row) => row.actor, Action: (row) => row.action,
            Result: (row) => badge(row.result), Tenant: (row) => chip(row.tenant),
            Where: (row) => [row.host, row.vm !== null && ` VM ${row.vm}`, el("p", {}, mono(row.device))],
            Change: (row) => [[row.before, row.after].filter(Boolean).join(" → "), el("p", {class: "quiet"}, row.detail)],
        }, "No record matches.")),
    ],
};
