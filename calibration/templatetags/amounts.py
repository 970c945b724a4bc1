from django import template

from calibration import amounts

register = template.Library()
register.filter("dollars", amounts.dollars)
register.filter("cost", amounts.cost)
register.filter("duration", amounts.duration)
register.filter("latency", amounts.latency)
