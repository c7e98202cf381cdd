// Whether the cloud is isolated and healthy, and what is not.
import {get} from "./api.js";
import {chip, isGpu, loadCloud} from "./devices.js";
import {badge, card, count, el, empty, heading, table, toneOf, when} from "./dom.js";
import {findingsTable, needsAttention} from "./findings.js";
import {loadPlanes, poolTitle} from "./planes.js";

/** @import {Device, Finding, Health, Host, Page, Tenant} from "./types.js" */

const MOST_FINDINGS = 8;

/** @param {Health} health */
function drawIsolation({isolation}) {
    const {status, time, detail, findings, not_covered: gaps = []} = isolation;
    const trouble = Object.entries(findings).filter(([verdict, number]) => number && needsAttention({verdict}))
        .map(([verdict, number]) => `${number} ${verdict}`).join(", ");
    const granted = `Every device ${gaps.length ? "that was read " : ""}has just what OpenNebula grants.`;

    return el("div", {class: `banner ${toneOf(status)}`, id: "isolation"},
        el("strong", {}, status[0].toUpperCase() + status.slice(1)),
        status === "isolated" ? granted : trouble ? `Found: ${trouble}.` : detail,
        gaps.length > 0 && ` Not looked at in full: ${gaps.join(", ")}.`,
        time && [" Verified ", when(time), "."]);
}

/** @param {Health} health */
function drawHealth({components}) {
    const unwell = components.filter((component) => component.status !== "ok");
    const status = unwell.some((component) => component.status === "fault") ? "fault" : unwell.length ? "degraded" : "ok";
    const number = (/** @type {string} */ kind) => components.filter((component) => component.kind === kind).length;

    return el("div", {class: `banner ${toneOf(status)}`, id: "health"},
        el("strong", {}, {ok: "Components healthy", degraded: "Degraded", fault: "Component down"}[status]),
        unwell.length ? `${count(unwell.length, "component")} of ${components.length} not well.`
            : `Hosts: ${number("host")}. Leaves: ${number("leaf")}. Fabrics: ${number("fabric")}.`);
}

/**
 * @param {string} title
 * @param {number} used
 * @param {number} size
 * @param {string} note
 */
function gauge(title, used, size, note) {
    return card("", el("p", {class: "quiet"}, title),
        el("p", {}, el("span", {class: "figure"}, used.toLocaleString("en")), ` of ${size.toLocaleString("en")} ${note}`),
        el("meter", {value: used, max: size, high: 0.9 * size, optimum: 0, "aria-label": title}));
}

/** @param {Host} host */
function nicsOf(host) {
    return host.ports.filter((port) => !isGpu(port));
}

/**
 * @param {Host[]} hosts
 * @param {Tenant[]} tenants
 */
function drawTenants(hosts, tenants) {
    const rows = new Map(tenants.map(({name}) => [name, {name, gpus: 0, ports: 0, hosts: new Set()}]));

    for (const host of hosts) {
        for (const kind of /** @type {const} */ (["gpus", "ports"])) {
            for (const device of kind === "gpus" ? host.gpus : nicsOf(host)) {
                const row = rows.get(device.tenant ?? "");

                if (row) {
                    row[kind]++;
                    row.hosts.add(host.id);
                }
            }
        }
    }
    return table([...rows.values()], {Tenant: (row) => chip(row.name), Hosts: (row) => row.hosts.size,
        GPUs: (row) => row.gpus, Ports: (row) => row.ports}, "There is no tenant yet.");
}

/** @type {Page<{health: Health, findings: Finding[], cloud: ?{hosts: Host[], tenants: Tenant[]}}>} */
export const overviewPage = {
    title: "Overview",

    async load() {
        // Health answers, and says why, when oned does not.
        const [health, {findings}, cloud] = await Promise.all([get("health"), get("findings"), loadCloud().catch(() => null),
            loadPlanes()]);

        return {health, findings: findings.filter(needsAttention), cloud};
    },

    draw({health, findings, cloud}) {
        const unwell = health.components.filter((component) => component.status !== "ok");
        const usage = (/** @type {string} */ title, /** @type {Device[]} */ devices) => devices.length > 0
            && gauge(title, devices.filter((device) => device.tenant || device.vm !== null).length, devices.length, "in use");

        return [
            heading("Overview"),
            el("div", {class: "cards wide"}, drawIsolation(health), drawHealth(health)),
            findings.length ? card("Findings", findingsTable(findings.slice(0, MOST_FINDINGS)),
                el("a", {href: "#findings"}, `See ${count(findings.length, "finding")}, and repair`)) : "",
            unwell.length ? card("Components", table(unwell, {State: (row) => badge(row.status),
                Component: (row) => el("span", {class: "nowrap"}, `${row.kind} ${row.name}`), Cause: (row) => row.detail})) : "",
            el("div", {class: "cards"},
                cloud && usage("GPUs", cloud.hosts.flatMap((host) => host.gpus)),
                cloud && usage("Ports", cloud.hosts.flatMap(nicsOf)),
                health.pools.map((pool) => gauge(poolTitle(pool.name), pool.used, pool.size, "taken"))),
            card("Tenants", cloud ? drawTenants(cloud.hosts, cloud.tenants) : empty("OpenNebula does not answer.")),
        ];
    },
};
