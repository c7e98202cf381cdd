// A leak is seen and repaired, and a tenant sees only its own.
import assert from "node:assert/strict";
import {readFileSync} from "node:fs";
import {createServer} from "node:http";
import {facts, open, press, see, shoot, signIn, withPage} from "./browser.js";

async function tryFromAnotherSite(page) {
    const site = createServer((request, response) => response.end("<!doctype html><form method=post></form>")).listen(0, "127.0.0.1");

    await new Promise((resolve) => site.on("listening", resolve));

    const other = await page.context().browser().newPage();
    const target = `${facts.url}api/v1/tenants/alice/suspend`;

    await other.goto(`http://127.0.0.1:${site.address().port}/`);
    assert.equal(await other.evaluate((url) => fetch(url, {credentials: "include"}).then(() => "read", () => "failed"),
        `${facts.url}api/v1/health/live`), "failed");

    const [reply] = await Promise.all([other.waitForResponse(target), other.evaluate((action) =>
        Object.assign(document.forms[0], {action}).submit(), target)]);

    assert.equal(reply.status(), 403);
    await other.close();
    site.close();
}

await withPage(async (page) => {
    await signIn(page, "oneadmin");
    await see(page, "Not isolated");
    await shoot(page, "overview-leak");
    await open(page, "Findings");
    await see(page, "A sync repairs it.");
    await shoot(page, "findings");
    await press(page, "Sync now…");
    await see(page, "Make 1 change");
    await press(page, "Sync");
    await see(page, /^Nothing\. \d+ devices as granted/);
    await open(page, "Overview");
    await see(page, "Every device has just what OpenNebula grants.");
    await shoot(page, "overview");

    await open(page, "Hosts");
    await page.getByRole("region", {name: "gpu01"}).getByText("partition 2").waitFor();
    await shoot(page, "hosts");
    await page.emulateMedia({colorScheme: "dark"});
    await shoot(page, "hosts-dark");
    await open(page, "Operations");
    await see(page, facts.markup);
    await shoot(page, "operations");
    await press(page, "Theme");
    await open(page, "Log");
    await see(page, facts.markup);
    await shoot(page, "log");
    assert.equal(await page.locator("#planted").count(), 0);

    const [file] = await Promise.all([page.waitForEvent("download"), press(page, "Download CSV")]);

    assert.ok(readFileSync(await file.path(), "utf8").includes(`,'${facts.markup}`));
    await tryFromAnotherSite(page);

    await press(page, "Sign out");
    await signIn(page, "alice");
    await page.getByRole("link", {name: "alice"}).click();
    await see(page, "VNI 10100");
    await shoot(page, "own-tenant");
    assert.deepEqual(await page.getByRole("navigation").getByRole("link").allTextContents(), ["Tenants"]);
    assert.deepEqual(await page.getByRole("button").allTextContents(), ["Theme", "Sign out"]);
    await page.goto(`${facts.url}#tenant/bob`);
    await see(page, "there is no tenant 'bob'");
});
