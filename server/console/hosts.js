// Each host, drawn as its partitions, GPUs and ports.
import {colour, hostFilter, hostMatches, isGpu, loadCloud, tile} from "./devices.js";
import {badge, card, count, el, empty, heading} from "./dom.js";
import {isRail, planes, railOf} from "./planes.js";

/** @import {Host, Page} from "./types.js" */

const state = {filter: ""};

/**
 * A partition's GPUs are side by side, whatever their module ids.
 * @param {Host} host
 * @param {import("./types.js").Gpu[]} unwired
 */
function drawBoard(host, unwired) {
    const gpus = unwired.toSorted((a, b) => (a.module ?? 0) - (b.module ?? 0));
    const partitionOf = (/** @type {import("./types.js").Gpu} */ gpu) => host.partitions.find((item) => item.gpus.includes(gpu.address));
    const ordered = [...new Set(gpus.flatMap((gpu) => partitionOf(gpu) ? gpus.filter((other) => partitionOf(other) === partitionOf(gpu)) : [gpu]))];
    const unheard = host.status === "offline" || host.status === "unknown";
    const bars = host.partitions.map((partition) => {
        const first = ordered.findIndex((gpu) => partitionOf(gpu) === partition);
        const vm = ordered[first]?.vm ?? null;
        const text = `partition ${partition.id}${vm === null ? "" : ` · VM ${vm}`}${partition.by_hand ? " · by hand" : ""}`;
        const bar = colour(el("div", {class: "tile partition", title: text}, el("span", {}, text)), ordered[first]?.tenant);

        bar.style.gridColumn = `${Math.max(first, 0) + 1} / span ${partition.gpus.length}`;
        return bar;
    });

    return [
        el("span", {class: "quiet"}, "NVLink"),
        bars.length ? el("div", {class: "tiles"}, bars) : el("span", {class: "quiet"}, unheard ? "not known" : "no active partition"),
        el("span", {class: "quiet"}, "GPUs"),
        el("div", {class: "tiles"}, ordered.map((gpu) =>
            tile("div", gpu, el("small", {}, gpu.module === null ? gpu.address.replace(/^0000:/, "") : `GPU ${gpu.module}`)))),
    ];
}

/** @param {import("./types.js").Port} port */
function labelOf(port) {
    if (isGpu(port)) {
        return `GPU ${port.rail}`;
    }
    return isRail(port.role) ? `rail ${railOf(port)}` : port.role;
}

/** @param {Host} host */
function drawHost(host) {
    const unwired = host.gpus.filter(({address}) => !host.ports.some((port) => port.address === address));
    const islands = new Set(host.ports.filter(isGpu).map((port) => port.fabric ?? ""));
    const rows = planes().flatMap(({name, title}) => {
        const ports = host.ports.filter((port) => port.plane === name);

        return !ports.length ? [] : [el("span", {class: "quiet"}, title), el("div", {class: "tiles"}, ports.map((port) =>
            tile("div", port, el("small", {}, labelOf(port)))))];
    });

    return el("section", {class: "card host", "aria-label": host.name},
        el("div", {class: "bar"}, el("h2", {class: "grow"}, host.name),
            [...islands].map((name) => name && el("a", {href: `#fabric/${encodeURIComponent(name)}`}, name)),
            host.bare_metal && badge("bare metal"), badge(host.mode), !host.bare_metal && badge(host.status)),
        host.detail && el("p", {class: "banner warn"}, host.detail),
        el("div", {class: "board"}, unwired.length > 0 && drawBoard(host, unwired), rows));
}

/** @type {Page<{hosts: Host[]}>} */
export const hostsPage = {
    title: "Hosts",
    load: loadCloud,

    draw({hosts}) {
        const shown = hosts.filter((host) => hostMatches(host, state.filter));

        return [
            heading("Hosts", el("span", {class: "quiet"}, count(shown.length, "host")), hostFilter(state)),
            shown.length ? el("div", {class: "cards wide"}, shown.map(drawHost)) : card("", empty(hosts.length
                ? "No host matches." : "No host has GPUs or wiring yet. Begin with 'onefabric wiring import'.")),
        ];
    },
};
