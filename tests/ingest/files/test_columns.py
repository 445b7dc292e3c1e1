"""Which columns are chosen, by headers in many languages and by what the columns hold."""

import random
from collections import Counter

import pytest

from stream_lism.ingest.files.tables import roles
from stream_lism.ingest.rules.words import folded, listed
from stream_lism.model.errors import InputError
from tests.ingest.files.shop import BASKETS, LINES, as_csv, code, export, named, noted, price

HEADERS = [
    "Belegnummer,Belegdatum,Kunden-Nr.,Art.-Nr.,Artikelbezeichnung,Menge,Einzelpreis",
    "N° de commande,Date de commande,Client,Référence article,Libellé produit,Qté,Prix unitaire",
    "Nº Factura,Fecha,Código cliente,Código de producto,Descripción,Cantidad,Precio",
    "Número do pedido,Data da venda,Cliente,Código do produto,Nome do produto,Qtde,Preço unitário",
    "Numero scontrino,Data,Codice cliente,Codice articolo,Descrizione,Quantità,Prezzo",
    "Bestelnummer,Datum,Klantnummer,Artikelcode,Omschrijving,Aantal,Prijs",
    "Kvittonummer,Datum,Kund,Artikelnummer,Beskrivning,Antal,Pris",
    "Nr paragonu,Data sprzedaży,Klient,Kod towaru,Nazwa towaru,Ilość,Cena",
    "Číslo objednávky,Datum,Zákazník,Kód zboží,Název zboží,Množství,Cena",
    "Αριθμός παραγγελίας,Ημερομηνία,Πελάτης,Κωδικός προϊόντος,Περιγραφή,Ποσότητα,Τιμή",
    "FİŞ NO,TARİH,MÜŞTERİ KODU,ÜRÜN KODU,ÜRÜN ADI,MİKTAR,BİRİM FİYAT",
    "№ чека,Дата,Покупатель,Артикул,Наименование товара,Кол-во,Цена",
    "no_faktur,tgl_transaksi,id_pelanggan,kode_barang,nama_barang,jumlah,harga_satuan",
    "Mã đơn hàng,Ngày,Mã khách hàng,Mã sản phẩm,Tên sản phẩm,Số lượng,Đơn giá",
    "เลขที่ใบเสร็จ,วันที่,รหัสลูกค้า,รหัสสินค้า,ชื่อสินค้า,จำนวน,ราคา",
    "订单编号,下单日期,会员卡号,商品编码,商品名称,购买数量,单价",
    "伝票番号,売上日,顧客ID,商品コード,商品名,数量,単価",
    "주문번호,주문일자,고객번호,상품코드,상품명,수량,단가",
    "salesOrderNumber,orderDate,customerKey,productKey,productName,orderQty,unitPrice",
]


def day(order):
    return f"2026-03-{order // 4 + 13}"


@pytest.mark.parametrize("header", HEADERS)
def test_the_usual_headers_of_many_languages(read, header):
    def cells(order, item):
        return 700 + order, day(order), f"k{order % 5}", code(item), item, 2, price(item)

    lines = random.Random(0).sample(LINES, len(LINES))
    reading = read(export(header, cells, lines, ";"))
    baskets = reading.baskets
    assert sorted(named(reading)) == sorted(BASKETS) and baskets.items[0].isdigit()
    assert baskets.shoppers.tolist() == [f"k{(int(own) - 700) % 5}" for own in baskets.ids]
    assert baskets.amounts.sum() == sum(2 * price(item) for _, item in LINES)
    assert baskets.times.min() == 1_773_360_000


def test_no_header_word_has_two_meanings():
    meanings = roles._data()["meanings"]
    seen = Counter(word for own in meanings.values() for word in set(map(folded, listed(own))))
    assert [word for word, times in seen.items() if times > 1] == []


UNUSUAL = {
    "a word of the trade": ("tab,snack_id,snack_name", lambda o, i: (o + 50, code(i), i)),
    "an unknown language": (
        "Dyddiad,Derbynneb,Nwydd,Nifer,Cost",
        lambda o, i: (day(o), f"D{o}", i, 1 + (len(i) + o) % 4 // 3, price(i)),
    ),
    "the item first": ("kitu,risiti", lambda o, i: (i, f"R-{o:03}")),
    "a row number, a size and a shift": (
        "id,sefer,vardiya,yemek,boy",
        lambda o, i: (LINES.index((o, i)) + 1, 900 + o, "AB"[o // 12], i, "SML"[(o + len(i)) % 3]),
    ),
    "whole prices": ("bukti,kudapan,biaya", lambda o, i: (o + 10, i, int(price(i) * 4000))),
    "numbers that start again each day": ("dydd,rhif,nwydd", lambda o, i: (day(o), o % 4 + 11, i)),
    "an empty SKU": ("order,sku,ean,title", lambda o, i: (o, "", "NA", i)),
    "a mostly empty id": (
        "order,product_id,sku,name",
        lambda o, i: (o, "77" * (i == "tea"), code(i), i),
    ),
    "an item id that numbers the lines": (
        "order_id,item_id,product_name",
        lambda o, i: (o, BASKETS[o].index(i) + 1, i),
    ),
    "a transaction id for each line": (
        "transaction_id,order_no,item",
        lambda o, i: (5000 + 3 * LINES.index((o, i)), o + 100, i),
    ),
    "a position that is no till": (
        "Beleg,Pos,Artikel",
        lambda o, i: (o, BASKETS[o].index(i) + 1, i),
    ),
    "positions in tens": (
        "VBELN,POSNR,ARKTX",
        lambda o, i: (o + 10, 10 * BASKETS[o].index(i) + 10, i),
    ),
    "a description of the order": ("Invoice,Description,Service", lambda o, i: (o, f"Job {o}", i)),
    "a buyer's name": ("order_id,name,food", lambda o, i: (o, ("Al", "Bo", "Cy")[o % 3], i)),
    "paths for headers": ("Order Reference,Order Lines/Product", lambda o, i: (f"S{o}", i)),
    "an order id that is never set": ("order_id,receipt_no,item", lambda o, i: ("NA", o, i)),
    "a location with its own numbers": (
        "Location,Order #,Item",
        lambda o, i: (("Quay", "Hill")[o % 2], o // 2, i),
    ),
    "a year, a month and a day": (
        "Jahr,Monat,Tag,Bon,Artikel",
        lambda o, i: (2025 + o // 12, o // 4 % 3 + 1, o // 2 % 2 + 1, o % 2 + 1, i),
    ),
}


@pytest.mark.parametrize(("header", "cells"), UNUSUAL.values(), ids=UNUSUAL)
def test_values_settle_what_headers_leave_open(read, header, cells):
    reading = read(export(header, cells))
    assert named(reading) == BASKETS and not reading.rejected
    assert noted(reading, "Each row is a line item")


def test_line_items_with_no_header(read):
    def cells(order, item):
        return order + 100, f"{day(order)}T1{order % 4}:00:00Z", code(item), 1 + (item == "jam")

    baskets = read(as_csv(cells(*line) for line in LINES)).baskets
    assert list(baskets) == [sorted(map(code, basket)) for basket in BASKETS]
    assert baskets.times[0] == 1_773_396_000
    assert named(read(as_csv((order + 100, item) for order, item in LINES))) == BASKETS


def test_returns_are_found_under_an_unknown_header(read):
    text = export("rhif,nwydd,nifer", lambda order, item: (order, item, 1 + (item == "jam")))
    assert named(read(text + "23,kettle,-1\n")) == BASKETS


def test_two_sensible_readings_are_refused_by_name(read):
    colours = ["red", "blue", "green", "grey", "pink", "teal", "tan", "gold", "lime", "plum"]

    def cells(order, item):
        return order, item, colours[LINES.index((order, item)) % 10]

    with pytest.raises(InputError, match=r"'nwydd' and 'lliw' fit equally well.*--item-column"):
        read(export("rhif,nwydd,lliw", cells))


def test_rows_in_order_of_item_are_not_read_the_wrong_way_round(read):
    text = export("rhif,nwydd", lambda o, i: (o + 100, i), sorted(LINES, key=lambda line: line[1]))
    with pytest.raises(InputError, match="--id-column"):
        read(text)


def test_a_table_of_something_else_is_refused(read):
    people = [(f"team{at // 4}", f"person {chr(65 + at)}", 20 + at / 3) for at in range(24)]
    with pytest.raises(InputError, match="cannot tell"):
        read(as_csv([("squad", "player", "height"), *people]))


@pytest.mark.parametrize("header", ["Dyddiad,Nwyddau,,Sylw", "päivä,ostokset,,"])
def test_an_unknown_header_above_lists_is_no_basket(read, header):
    rows = [(day(order), ", ".join(basket), "", "") for order, basket in enumerate(BASKETS)]
    assert named(read(as_csv([header.split(","), *rows]))) == BASKETS


@pytest.mark.parametrize("stand_in", ["0", "0.0", "(not set)", "NA", "-", "unknown", "-1"])
def test_a_stand_in_does_not_merge_products(read, stand_in):
    def cells(order, item):
        return order, stand_in if item in ("tea", "soap", "jam") else code(item), item

    reading = read(export("order,product_id,product_name", cells))
    assert named(reading) == BASKETS and noted(reading, "as no item")


def test_ids_may_count_from_zero(read):
    assert list(read("order,product_id\n0,0\n0,1\n1,0\n1,2\n").baskets) == [["0", "1"], ["0", "2"]]


@pytest.mark.parametrize("stand_in", ["0", "(not set)", "NA", "undefined", "--", "0000-0000-00"])
def test_a_stand_in_does_not_merge_strangers(read, stand_in):
    reading = read(export("order,item", lambda o, i: (o if o % 3 else stand_in, i)))
    assert named(reading) == [basket for order, basket in enumerate(BASKETS) if order % 3]
    assert {reason for _, reason in reading.rejected} == {"it has no basket id"}


def test_guests_are_not_one_shoppers_visit(read):
    def cells(order, item):
        return f"ann{order % 4}@x.example" if order % 4 else "Guest", day(order), item

    reading = read(export("customer,date,item", cells))
    assert named(reading) == [basket for order, basket in enumerate(BASKETS) if order % 4]
    assert "ann" not in str([reading.notes, reading.baskets.ids.tolist()])
    assert len(set(reading.baskets.ids)) == 18
