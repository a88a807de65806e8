"""Draws a suite's ratios from FOLDER/SUITE.csv. The surveys share one plot."""
import collections, csv, pathlib, re, statistics, sys
import matplotlib
matplotlib.use("svg")
from matplotlib import pyplot, ticker

folder, suite = pathlib.Path(sys.argv[1]), sys.argv[2]
survey = suite.startswith("survey-")
ratios = collections.defaultdict(list)
for path in sorted(folder.glob("survey-*.csv" if survey else suite + ".csv")):
    for cell in csv.DictReader(path.open(encoding="utf-8")):
        # Of a job with options, only the name counts.
        line = re.split(r" -|,| \d| to ", cell["row"].strip("`"))[0] if survey else cell["column"]
        ratios[line].append(float(cell["seconds against"]) / float(cell["seconds"]))

lines = sorted(ratios, key=lambda line: statistics.median(ratios[line]))
pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
figure, axes = pyplot.subplots(figsize=(8, 0.8 + 0.19 * len(lines)), layout="constrained")
for colour, low, high in ("#c0392b", 0, 1), ("#e0a020", 1, 2), ("#2878b5", 2, float("inf")):
    dots = [(ratio, y) for y, line in enumerate(lines) for ratio in ratios[line] if low <= ratio < high]
    axes.plot([x for x, _ in dots], [y for _, y in dots], "o", color=colour if survey else "#2878b5", markersize=4, alpha=0.7)
for goal in (1, 2) if survey else (1,):
    axes.axvline(goal, color="grey", linewidth=0.8, zorder=0)
axes.set_xscale("log", base=2)
axes.xaxis.set_major_formatter(ticker.FuncFormatter(lambda x, _: f"{x:.3g}×" if x < 1000 else f"{x:.0f}×"))
axes.set(yticks=range(len(lines)), yticklabels=lines, ylim=(-0.7, len(lines) - 0.3))
axes.set_xlabel("Speed over the fastest peer's, a dot for each input" if survey else "Speed over the plain command's, a dot for each job and input")
axes.grid(axis="y", color="#eeeeee")
figure.savefig(folder / ("survey.svg" if survey else suite + ".svg"), metadata={"Date": None, "Creator": None})
