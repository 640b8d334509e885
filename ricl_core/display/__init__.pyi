from .diagrams import show_diagram as show_diagram
from .explorer import explore as explore, show as show
from .figures import (
    COLOURS as COLOURS,
    bars as bars,
    figure as figure,
    heatmap as heatmap,
    level as level,
    line as line,
    points as points,
    sweep_figures as sweep_figures,
)
from .pictures import gallery as gallery
from .playground.embed import Playground as Playground
from .printed import save_figure as save_figure
from .prose import say as say, show_table as show_table
from .questions import ask_choice as ask_choice, ask_number as ask_number
from .sliders import Slider as Slider
