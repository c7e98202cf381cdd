// What the last verify found, each with its fix.
import {call, get} from "./api.js";
import {chip, loadTenants} from "./devices.js";
import {ask, notify, outcomeOf} from "./dialog.js";
import {badge, button, card, count, download, el, heading, mono, table, when} from "./dom.js";

/** @import {Finding, Page, Path, Proof} from "./types.js" */

// The worst first.
/** @type {Record<string, string>} */
const FIXES = {
    leak: "Take it out on the device.",
    refused: "Power the VM off, or grant it the device.",
    missing: "Power the VM off and resume it.",
    down: "Check the cable, and the driver in the guest.",
    drift: "Change it back on the device.",
    unknown: "Make it reachable; 'onefabric setup --check' says how.",
};
const DAYS_SHOWN = 14;

/** @param {{verdict: string}} finding */
export function needsAttention({verdict}) {
    return verdict in FIXES;
}

/** @param {Finding[]} findings */
export function findingsTable(findings, none = "") {
    const rank = (/** @type {Finding} */ finding) => Object.keys(FIXES).indexOf(finding.verdict);

    return table(findings.toSorted((a, b) => rank(a) - rank(b)), {
        Verdict: (row) => badge(row.verdict), Tenant: (row) => chip(row.tenant), Host: (row) => row.host,
        Device: (row) => mono(row.device), Found: (row) => row.found, Wanted: (row) => row.wanted,
        [findings.some(needsAttention) ? "Cause and fix" : "Detail"]: (/** @type {Finding} */ row) =>
            [row.detail && el("p", {}, row.detail),
                row.change === "planned" ? el("strong", {}, "A sync repairs it.") : !row.detail && FIXES[row.verdict]],
    }, none);
}

/** @param {?Proof} proof */
function pathsCard(proof) {
    const rows = [...proof?.leaks ?? [], ...proof?.doubts ?? []];

    return rows.length ? card("Paths between tenants", table(rows, {
        Verdict: (/** @type {Path} */ row) => badge(proof?.leaks.includes(row) ? "leak" : "unknown"),
        Tenants: (row) => row.tenants.map((name) => chip(name)), Plane: (row) => row.plane, Path: (row) => row.path,
    }, "")) : "";
}

async function sync() {
    notify("Making the plan…");
    try {
        /** @type {{findings: Finding[], warning?: string}} */
        const {findings, warning} = await call("POST", "sync", {dry_run: true});
        const plan = findings.filter((finding) => finding.change === "planned");
        const unknown = findings.filter((finding) => finding.verdict === "unknown").length;
        const summary = plan.length ? `The plan has ${count(plan.length, "change")}.` : "A sync has nothing to change.";

        notify([summary, unknown && `It could not look at ${count(unknown, "part")}.`, warning].filter(Boolean).join(" "));
        if (plan.length) {
            ask(`Make ${count(plan.length, "change")}`, [findingsTable(plan)], "Sync",
                async () => outcomeOf(await call("POST", "sync", {yes: true}), "The changes are made."));
        }
    } catch (error) {
        notify(String(error));
    }
}

/** @type {Page<{time: ?string, detail: ?string, findings: Finding[], proof: ?Proof, days: string[]}>} */
export const findingsPage = {
    title: "Findings",

    async load() {
        const [latest, {days}] = await Promise.all([get("findings"), get("reports"), loadTenants().catch(() => null)]);

        return {...latest, days};
    },

    draw({time, detail, findings, proof, days}) {
        const fine = findings.filter((finding) => finding.verdict === "ok");

        return [
            heading("Findings", time && el("span", {class: "quiet"}, "Verified ", when(time)), button("Sync now…", sync, {primary: true})),
            pathsCard(proof),
            card("To put right", findingsTable(findings.filter(needsAttention),
                findings.length ? `Nothing. ${count(fine.length, "device")} as granted.` : `Not known: ${detail}.`)),
            card("Foreign objects and notes",
                findingsTable(findings.filter((finding) => !needsAttention(finding) && finding.verdict !== "ok"), "None.")),
            card("Daily reports", el("div", {class: "bar"}, days.length ? days.slice(0, DAYS_SHOWN).map((day) => button(day, () =>
                get(`reports/${day}`).then((report) => download(`verify-${day}.json`, JSON.stringify(report, null, 2)),
                    (error) => notify(error.message))))
                : el("span", {class: "quiet"}, "None yet."))),
        ];
    },
};
