#include "planes/nvswitch/partition_tools.h"

#include "planes/nvswitch/by_hand.h"
#include "planes/nvswitch/gpumap.h"
#include "planes/nvswitch/transcript.h"

static char *
describe(const char *action, const json_t *arguments)
{
    g_autofree char *options = transcript_options(action, arguments);

    return g_strconcat(ENTERPRISE_SCRIPT " ", options, NULL);
}

static int
transcribe(const char *action, const json_t *arguments, const json_t *result, const char *prefix,
           GString *output, GString *remarks)
{
    transcript_write(action, arguments, result, prefix, output, remarks);
    return transcript_status(action, result);
}

static json_t *
read_gpu_map(const char *text, GError **error)
{
    struct gpu_map map = {0};

    if (!gpu_map_from_any(&map, text, error)) {
        return NULL;
    }

    g_autofree char *stored = gpu_map_to_text(&map);
    g_autofree char *addresses = modules_addresses(&map, map.mapped);

    return json_pack("{s:s, s:s?, s:o}", "text", stored, "addresses", addresses, "gpus",
                     gpu_map_to_json(&map, map.mapped));
}

const struct partition_tools nvswitch_partition_tools = {
    .describe = describe,
    .transcribe = transcribe,
    .record = by_hand_record,
    .read_gpu_map = read_gpu_map,
};
