CREATE TABLE page_views (
    page text,
    minute timestamptz,
    views bigint NOT NULL,
    PRIMARY KEY (page, minute)
);
