/* Run from kvmrc before every start of a domain, as: gate SCRIPT ARGUMENTS...
 *
 *     deploy   FILE HOST VM_ID HOST
 *     restore  FILE HOST DEPLOY_ID VM_ID HOST
 *
 * vm.xml lies beside FILE. */
#include "shim/gate.h"

int
main(int argc, char **argv)
{
    return gate_decide(&this_host, argc, argv, stderr);
}
