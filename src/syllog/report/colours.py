"""The colours of every chart."""

BLUE, ORANGE, GREY, INK = "#1f6fb2", "#c2571a", "#a9b4bf", "#4a5866"
CLASS_COLOURS = (BLUE, ORANGE, "#2e8b57", "#8456b8", "#c9a000", "#d1558f", "#17a2b8", "#6b4f3a")
