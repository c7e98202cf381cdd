# Counts the results in the logs of cmocka's programs, each of which automake has ended with a verdict.
/^\[ +OK \]/ { passed++ }
/^\[  SKIPPED \] .*test\(s\)/ { skipped += $(NF - 3) }
/^\[  FAILED  \] .*test\(s\)/ { failed += $(NF - 3) }
/^(PASS|SKIP|FAIL|ERROR) .*\(exit status: [0-9]+\)$/ {
    # A crash or a leak fails a program whose tests have not failed.
    if ($1 ~ /FAIL|ERROR/ && !failed) failed = 1
    # The model test is one test, and no cmocka program.
    if ($1 == "PASS" && !passed && !skipped) passed = 1
    printf "%-48s %4d passed%s%s\n", $2, passed, count(skipped, "skipped"), count(failed, "FAILED")
    all_passed += passed; all_skipped += skipped; all_failed += failed; programs++
    passed = skipped = failed = 0
}
END { printf "%d passed, %d skipped, %d failed, in %d programs\n", all_passed, all_skipped, all_failed, programs }

function count(number, what) { return number ? ", " number " " what : "" }
