// From signing in to four assigned ports.  The grid is worked by keyboard alone.
import assert from "node:assert/strict";
import {facts, open, press, see, shoot, signIn, withPage} from "./browser.js";

await withPage(async (page) => {
    await signIn(page, "oneadmin", "wrong");
    await see(page, "wrong user name, password or token");
    await shoot(page, "sign-in");
    await signIn(page, "oneadmin");

    await open(page, "Fabrics");
    await see(page, "None is registered.");
    await press(page, "Register a fabric");
    await page.getByLabel("Name").fill("hall");
    await page.getByLabel("URL").fill("https://sm01");
    await page.getByLabel("certificate").fill(facts.ufm.ca);
    await page.getByLabel("Password").fill("wrong");
    await press(page, "Validate and register");
    await see(page, "answered 401");
    await shoot(page, "register");
    await page.getByLabel("Password").fill(facts.ufm.password);
    await press(page, "Validate and register");
    await page.getByRole("row", {name: "hall ok"}).waitFor();
    await shoot(page, "fabrics");

    await open(page, "Tenants");
    await press(page, "New tenant");
    await page.keyboard.type("erin");
    await page.getByLabel("Description").fill(facts.markup);
    await page.keyboard.press("Enter");
    await page.getByRole("cell", {name: facts.markup}).waitFor();
    await shoot(page, "tenants");

    await open(page, "Ports");
    await page.getByLabel("Plane").selectOption("InfiniBand");
    await page.getByLabel("metal02 rail 8, foreign").click({force: true});
    await see(page, "0 ports ticked");
    await page.locator("select#tenant").selectOption("erin");
    await page.getByLabel("All ports").focus();
    for (const key of ["ArrowDown", "ArrowDown", ...Array(4).fill(["ArrowRight", "Space"]).flat()]) {
        await page.keyboard.press(key);
    }
    await see(page, "4 ports ticked");
    await shoot(page, "ports-ticked");
    for (const key of ["Shift+Tab", "Shift+Tab", "Enter"]) {
        await page.keyboard.press(key);
    }
    await see(page, "Assign 4 ports to erin");
    assert.equal(await page.getByRole("cell", {name: /^Joins PKey 0x/}).count(), 4);
    await shoot(page, "preview");
    await page.keyboard.press("Enter");
    await see(page, "erin has 4 ports.");
    await page.getByLabel("metal01 rail 4, erin").waitFor();
    assert.equal(await page.getByLabel(/metal01 rail \d, free/).count(), 4);
    await shoot(page, "ports");

    await open(page, "Tenants");
    await page.getByRole("link", {name: "erin"}).click();
    await page.getByRole("row", {name: /metal01 .* assigned ok/}).nth(3).waitFor();
    await shoot(page, "tenant");
    assert.equal(await page.locator("#planted").count(), 0);
});
