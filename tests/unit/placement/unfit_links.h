#pragma once

/* Returns how many failed. */
int run_unfit_link_tests(void);
