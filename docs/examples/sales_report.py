"""Sum a CSV file's revenue by region, chart it, and save the totals.

sandbox run --file sales.csv --out report sales_report.py sales.csv
"""

import csv
import json
import sys
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

BAR_WIDTH = 40


def revenue_by_region(table: Path) -> dict[str, Decimal]:
    totals: dict[str, Decimal] = defaultdict(Decimal)
    with table.open(newline="", encoding="utf-8-sig") as rows:
        for row in csv.DictReader(rows):
            totals[row["region"]] += int(row["units"]) * Decimal(row["unit_price"])
    return totals


def main() -> None:
    totals = revenue_by_region(Path(sys.argv[1]))
    best = max(totals.values())
    for region, revenue in sorted(totals.items(), key=lambda item: -item[1]):
        print(f"{region:<6}{revenue:>10,.2f}  {'#' * round(BAR_WIDTH * revenue / best)}")
    print(f"{'Total':<6}{sum(totals.values()):>10,.2f}")
    Path("totals.json").write_text(json.dumps(totals, default=str) + "\n")


if __name__ == "__main__":
    main()
