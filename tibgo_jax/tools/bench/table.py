"""The report of `tibgo bench` as a table. No JAX."""

from typing import Any

from rich.console import Console

from tibgo_jax.ui.tables import plain_table


def show(out: Console, report: dict[str, Any]) -> None:
    table = plain_table(["What", "Beside"], ["Ours, a second", "Theirs", "Ratio (range)", "Memory"])
    for row in report["rows"]:
        ratio = row["ratio"]
        rate = f"{row['rate']['median']:,.0f} {row['unit']}"
        table.add_row(
            row["what"],
            row["beside"],
            rate + (f", {row['positions_per_second']:,.0f} positions" if "positions_per_second" in row else ""),
            f"{row['beside_rate']['median']:,.0f}",
            f"{ratio['median']:.3g} ({ratio['low']:.3g} to {ratio['high']:.3g})",
            f"{row['device_bytes'] / 1e6:,.0f} MB" if row["device_bytes"] else "",
        )
    out.print(table)
    peak = f" Peak memory {report['peak_bytes'] / 1e9:.1f} GB." if report["peak_bytes"] else ""
    out.print(f"{report['device']}, JAX {report['jax']}; medians of {report['rounds']} rounds.{peak}")
