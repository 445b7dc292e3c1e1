"""Made-up orders in the shapes that each platform sends."""

from tests.ingest.feeds.feeding import MARCH_FIRST


def shopify_line(product_id, title, quantity=1, sku=None):
    money = {"amount": "4.50", "currency_code": "USD"}
    prices = {"shop_money": money, "presentment_money": money}
    return {
        "id": 14_028_312_576_301,
        "admin_graphql_api_id": "gid://shopify/LineItem/14028312576301",
        "current_quantity": quantity,
        "fulfillment_service": "manual",
        "fulfillment_status": None,
        "gift_card": False,
        "grams": 250,
        "name": f"{title} - Large",
        "price": "4.50",
        "price_set": prices,
        "product_exists": product_id is not None,
        "product_id": product_id,
        "properties": [{"name": "Gift note", "value": "Enjoy"}],
        "quantity": quantity,
        "requires_shipping": True,
        "sku": sku,
        "taxable": True,
        "title": title,
        "total_discount": "0.00",
        "total_discount_set": prices,
        "variant_id": product_id and 44_871_209_419_053,
        "variant_title": "Large",
        "vendor": "Corner Shop",
        "tax_lines": [{"price": "0.27", "price_set": prices, "rate": 0.06, "title": "State tax"}],
        "discount_allocations": [],
    }


def shopify_order(order_id, lines, **changes):
    address = {"name": "A Customer", "address1": "1 Main St", "city": "Dayton", "zip": "45402"}
    return {
        "id": order_id,
        "admin_graphql_api_id": f"gid://shopify/Order/{order_id}",
        "cancel_reason": None,
        "cancelled_at": None,
        "closed_at": None,
        "created_at": "2026-03-01T04:30:00-05:00",
        "updated_at": "2026-03-01T04:30:02-05:00",
        "currency": "USD",
        "email": "customer@example.com",
        "financial_status": "paid",
        "name": "#1042",
        "order_number": 1042,
        "test": False,
        "total_price": "13.50",
        "billing_address": address,
        "shipping_address": address,
        "customer": {"id": 7_001_122_334, "email": "customer@example.com"},
        "line_items": lines,
        "refunds": [],
        "shipping_lines": [{"id": 4_102, "title": "Standard", "price": "5.00"}],
    } | changes


def square_line(catalog_object_id, name, quantity="1"):
    line = {
        "uid": "Zk3nQ0aR7",
        "quantity": quantity,
        "base_price_money": {"amount": 450, "currency": "USD"},
        "item_type": "CUSTOM_AMOUNT",
    }
    product = {"catalog_object_id": catalog_object_id, "name": name, "variation_name": "Regular"}
    return line | product | {"item_type": "ITEM"} if catalog_object_id else line


def square_order(order_id, state="COMPLETED", **fields):
    return {
        "id": order_id,
        "location_id": "L8XQ2M0R5T1VA",
        "created_at": "2026-03-01T09:29:41.120Z",
        "closed_at": "2026-03-01T09:30:00.000Z",
        "state": state,
        "version": 4,
        "total_money": {"amount": 900, "currency": "USD"},
    } | fields


def ga4_event(name, transaction_id, *items, **fields):
    listed = [
        {"item_id": item, "item_name": item.title(), "price": 4.5, "quantity": 1} for item in items
    ]
    params = {"currency": "USD", "value": 9, "transaction_id": transaction_id, "items": listed}
    return {"name": name, "params": params} | fields


def ga4_request(*events):
    stamp = MARCH_FIRST * 10**6
    return {"client_id": "1841207.1772357000", "timestamp_micros": stamp, "events": list(events)}


def ga4_exported(event, seconds):
    """The event as a row of BigQuery's export, whose JSON writes integers as text."""
    params = event["params"]
    blank = dict.fromkeys(["string_value", "int_value", "double_value"])
    return {
        "event_timestamp": str(seconds * 10**6),
        "event_name": event["name"],
        "event_params": [{"key": "affiliation", "value": blank | {"string_value": "Web"}}],
        "user_id": None,
        "user_pseudo_id": "1841207.1772357000",
        "ecommerce": {"transaction_id": params["transaction_id"], "purchase_revenue": 9.0},
        "items": [item | {"quantity": str(item["quantity"])} for item in params["items"]],
    }


def segment_call(event, **properties):
    return {
        "type": "track",
        "event": event,
        "messageId": "ajs-next-5d1c0b",
        "anonymousId": "6f1e2d",
        "context": {"library": {"name": "analytics.js"}, "locale": "en-US"},
        "originalTimestamp": "2026-03-01T09:29:59.500Z",
        "timestamp": "2026-03-01T09:30:00.000Z",
        "properties": properties,
    }


def debezium_event(op, order_id, product_id, quantity=1, milliseconds=0):
    row = {
        "id": 9_000 + product_id,
        "order_id": order_id,
        "product_id": product_id,
        "quantity": quantity,
    }
    changed = MARCH_FIRST * 1000 + milliseconds
    return {
        "before": row if op in "ud" else None,
        "after": None if op == "d" else row,
        "source": {"connector": "postgresql", "ts_ms": changed, "table": "order_lines"},
        "op": op,
        "ts_ms": changed + 480,
        "transaction": None,
    }


def till_line(receipt, sku, quantity=1, last=False, till=3, time="2026-03-01T09:30:00"):
    line = {"store": 12, "till": till, "receipt": receipt, "time": time, "sku": sku}
    return line | {"description": sku and sku.title(), "quantity": quantity, "last": last}
