-- Coupons, and who holds them
-- depends:

-- migrate: apply
CREATE TABLE coupons (
    code text PRIMARY KEY,
    title text NOT NULL,
    remaining integer NOT NULL CHECK (remaining >= 0),
    withdrawn boolean NOT NULL DEFAULT false,
    version bigint NOT NULL DEFAULT 0
);

CREATE TABLE vouchers (
    code text NOT NULL REFERENCES coupons,
    customer text NOT NULL,
    held boolean NOT NULL DEFAULT false,
    version bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (code, customer)
);

-- Changes made by hand reach the caches too, and a DELETE becomes the given update.
CALL consistency_capture('coupons', 'Coupon', '{code}', 'version', 'withdrawn = true');
CALL consistency_capture('vouchers', 'Voucher', '{code,customer}', 'version', 'held = false');

-- migrate: rollback
