"""A coupon with limited stock and a cached detail page, on `consistency` alone."""
