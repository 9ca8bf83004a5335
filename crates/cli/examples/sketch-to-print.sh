#!/bin/sh
# From a phone's photo of a sketch to a JPEG for printing: colour it, repair a detail, and enlarge it.
#
#     sketch-to-print.sh PHOTO MASK FOLDER PROMPT DETAIL
#
# MASK has the photo's shape, and is white over the detail. PROMPT describes the picture, and DETAIL
# what belongs under the mask. MODEL, CONTROLNET (for line art) and UPSCALER name the weights, by path
# or by name in the model folders of config.toml.
set -eu
[ $# -eq 5 ] || { echo "usage: $0 PHOTO MASK FOLDER PROMPT DETAIL" >&2; exit 2; }
photo=$1 mask=$2 folder=$3 prompt=$4 detail=$5
: "${MODEL:?name a model}" "${CONTROLNET:?name a ControlNet}" "${UPSCALER:?name an upscaler}"

# The strokes steer the model, and are laid over its colours.
inkwash generate --prompt="$prompt" --model "$MODEL" --seed 7 \
    --controlnet "$CONTROLNET" --control-image "$photo" --control-preprocess sketch --ink "$photo" \
    --output "$folder/coloured.png"

# Only the mask's box is painted again, at the model's full size.
inkwash generate --prompt="$detail" --model "$MODEL" --seed 7 \
    --init-image "$folder/coloured.png" --mask "$mask" --mask-only --mask-feather 2 --ink "$photo" \
    --output "$folder/repaired.png"

# The JPEG keeps the repair's settings, which `inkwash generate --from` reads.
inkwash upscale "$folder/repaired.png" --upscaler "$UPSCALER" --output "$folder/print.jpg"
