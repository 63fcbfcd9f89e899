"""Draw the studies' maps over the template."""

from morphovote.imaging.io import read_volume
from morphovote.io.tsv import read_tsv
from morphovote.jobs.files import index_by_stem
from morphovote.reporting.export import save_figures
from morphovote.reporting.formatting import Captions, format_task_title
from morphovote.reporting.plotting import brain_maps
from morphovote.reporting.plotting.style import use_style


@use_style()
def plot_selection(
    *,
    template: str,
    frequencies: list[str],
    groups: str,
    differences: list[str],
    figures: list[str],
    task: str,
    captions: Captions,
) -> None:
    """Plot one task's selection frequencies and sub-class difference maps."""
    background, table, stack = read_volume(template), read_tsv(groups), read_volume(differences[0])
    subclasses = table[table.groupby("class")["subclass"].transform("size") > 1]
    titles = {
        i: "{class} {subclass} (n = {subjects})".format(**r) for i, r in subclasses.iterrows()
    }
    maps = {title: stack.with_data(stack.data[index]) for index, title in titles.items()}
    volumes = {
        n.removeprefix(f"{task}_"): read_volume(p) for n, p in index_by_stem(frequencies).items()
    }
    label = "Grey-matter density minus the class mean"
    plots = {f"{task}_selection": brain_maps.plot_selection_frequencies(volumes, background)}
    plots[f"{task}_subclasses"] = brain_maps.plot_signed_maps(maps, background, label)
    save_figures(plots, figures, captions)


@use_style()
def plot_patterns(
    *,
    template: str,
    maps: list[str],
    figures: list[str],
    label: str,
    fwhm_mm: float,
    captions: Captions,
) -> None:
    volumes = {
        format_task_title(name).replace("_at-", ", ", 1): read_volume(path).smooth_gaussian(fwhm_mm)
        for name, path in index_by_stem(maps).items()
    }
    figure = brain_maps.plot_signed_maps(volumes, read_volume(template), label)
    save_figures(dict.fromkeys(index_by_stem(figures), figure), figures, captions)


@use_style()
def plot_atlases(
    *, atlas_table: str, aligned: list[str], figures: list[str], captions: Captions
) -> None:
    paths, scans = index_by_stem(aligned, 1), enumerate(read_tsv(atlas_table)["scan"], start=1)
    volumes = {f"Atlas {index}\n{scan}": read_volume(paths[f"{scan}/t1"]) for index, scan in scans}
    save_figures({"atlases": brain_maps.plot_atlas_slices(volumes)}, figures, captions)
