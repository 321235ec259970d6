import pandas as pd

from fcdash.figures.regions import get_network_colour, get_region_labels, sort_networks


def test_networks_take_their_customary_order_and_colours():
    names = ["Cerebellum", "DMN", "Dorsal attention", "SalVentAttn", "Visual", "Amygdala"]
    expected = ["Visual", "Dorsal attention", "SalVentAttn", "DMN", "Cerebellum", "Amygdala"]
    assert sort_networks(names) == expected
    assert get_network_colour("DefaultA") == get_network_colour("DMN") == "#cd3e4e"


def test_labels_add_the_hemisphere_and_atlas_number_that_a_name_lacks():
    regions = pd.DataFrame(
        {
            "name": ["Postcentral G (2)", "PreCG.R", "7Networks_LH_Vis_1", "60", "Vermis"],
            "number": [21, 2, 1, 60, 110],
            "x": [-40, 40, -20, 30, 0],
        }
    )
    expected = [
        "L Postcentral G [21]",
        "PreCG.R [2]",
        "7Networks_LH_Vis_1 [1]",
        "R 60",
        "Vermis [110]",
    ]
    assert get_region_labels(regions) == expected
