#include "command.h"
#include "util/program.h"

int
main(int argc, char **argv)
{
    program_start();
    return program_end(command_main((const char *const *)argv + MIN(argc, 1)));
}
