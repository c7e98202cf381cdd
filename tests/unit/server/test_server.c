/* onefabricd without its socket, on the fake cloud. */
#include "suites.h"
#include "util/program.h"

int
main(void)
{
    program_start();

    int failed = run_access_tests();

    failed += run_route_tests();
    failed += run_operation_tests();
    failed += run_background_tests();
    failed += run_evidence_tests();
    failed += run_fabric_tests();
    failed += run_link_tests();
    failed += run_ones_tests();
    return failed != 0;
}
