"""The charts as PNG, for Word. They hold digits alone: every word stays text beside them, and needs no font here."""

from io import BytesIO

from PIL import Image, ImageDraw, ImageFont

from kappadesk.render.charts import Axis, Curve, Strip

INK, MUTED, RULE, ACCENT, BAND = "#1b1f24", "#585f68", "#dcdcd5", "#1f5a8a", "#dbe5ec"
# Width and height, in points.
STRIP, CURVE = (170, 17), (440, 140)
# Pixels to a point. Pillow does not smooth lines, so it draws at twice the size that it saves.
_SCALE = 8

Point = tuple[float, float]


class _Canvas:
    """Places are percentages of the area inside the margins, as in `charts`."""

    def __init__(self, size: tuple[int, int], left: int, top: int, right: int, bottom: int) -> None:
        self._image = Image.new("RGB", (size[0] * _SCALE, size[1] * _SCALE), "white")
        self._draw, self._font = ImageDraw.Draw(self._image), ImageFont.load_default(8 * _SCALE)
        self._box = left, top, size[0] - left - right, size[1] - top - bottom

    def _pixel(self, point: Point) -> Point:
        left, top, width, height = self._box
        return (left + width * point[0] / 100) * _SCALE, (top + height * point[1] / 100) * _SCALE

    def line(self, points: list[Point], colour: str, width: float) -> None:
        self._draw.line(list(map(self._pixel, points)), colour, round(width * _SCALE), "curve")

    def area(self, points: list[Point], colour: str) -> None:
        self._draw.polygon(list(map(self._pixel, points)), colour)

    def dot(self, point: Point, colour: str, inside: str) -> None:
        (x, y), radius = self._pixel(point), 3 * _SCALE
        self._draw.ellipse((x - radius, y - radius, x + radius, y + radius), inside, colour, _SCALE)

    def text(self, point: Point, text: str, anchor: str) -> None:
        # Pillow's own font has no minus sign.
        self._draw.text(self._pixel(point), text.replace("−", "-"), MUTED, self._font, anchor)

    def png(self) -> BytesIO:
        self._image.reduce(2).save(file := BytesIO(), "PNG")
        return file


def scale(axis: Axis) -> BytesIO:
    canvas = _Canvas(STRIP, 9, 0, 9, 0)
    for place, text in axis.ticks:
        canvas.text((_number(place), 55), text, "mm")
    return canvas.png()


def strip(axis: Axis, drawn: Strip | None) -> BytesIO:
    canvas = _Canvas(STRIP, 9, 0, 9, 0)
    for place, style in axis.lines:
        x = _number(place)
        for top, bottom in [(0, 15), (33, 48), (66, 81)] if style == "ceiling" else [(0, 100)]:
            canvas.line([(x, top), (x, bottom)], *((RULE, 0.5) if style == "rule" else (INK, 1)))
    if drawn:
        at = {name: _number(place) for name, place in drawn.places.items()}
        colour = ACCENT if "safe" in at else MUTED
        if "safe" in at:
            canvas.line([(at["safe"], 50), (at["low"], 50)], colour, 0.75)
            canvas.line([(at["safe"], 25), (at["safe"], 75)], colour, 1.25)
        canvas.line([(at["low"], 50), (at["high"], 50)], colour, 2.25)
        canvas.dot((at["value"], 50), colour, colour if "safe" in at else "white")
    return canvas.png()


def curve(drawn: Curve) -> BytesIO:
    canvas = _Canvas(CURVE, 24, 6, 16, 16)
    canvas.area(_points(drawn.band), BAND)
    for place, text in drawn.up:
        canvas.line([(0, _number(place)), (100, _number(place))], RULE, 0.5)
        canvas.text((-1.5, _number(place)), text, "rm")
    for place, text in drawn.across:
        canvas.text((_number(place), 104), text, "mt")
    canvas.line([(0, _number(drawn.threshold)), (100, _number(drawn.threshold))], INK, 1)
    canvas.line(_points(drawn.line), ACCENT, 1.5)
    if drawn.mark:
        canvas.dot((_number(drawn.mark[0]), _number(drawn.mark[1])), ACCENT, ACCENT)
    return canvas.png()


def _number(place: str) -> float:
    return float(place.removesuffix("%"))


def _points(points: str) -> list[Point]:
    """A single point is given twice, which Pillow needs to draw it."""
    found = [(float(x), float(y)) for x, y in (point.split(",") for point in points.split())]
    return [*found, found[-1]]
