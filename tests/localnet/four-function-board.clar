;; A board with only the four functions that every board has. Its owner cannot be read.

(define-constant OWNER tx-sender)

(define-map weeks uint { root: (buff 32), entries: uint, top-score: uint, sealed-at: uint })

(define-public (seal-week (week uint) (root (buff 32)) (entries uint) (top-score uint))
  (begin
    (asserts! (is-eq contract-caller OWNER) (err u100))
    (asserts! (is-none (map-get? weeks week)) (err u101))
    (asserts! (> entries u0) (err u102))
    (map-insert weeks week
      { root: root, entries: entries, top-score: top-score, sealed-at: stacks-block-height })
    (print { event: "seal-week", week: week, root: root, entries: entries, top-score: top-score })
    (ok true)))

(define-read-only (get-week (week uint))
  (map-get? weeks week))

(define-read-only (check-week (week uint) (root (buff 32)))
  (is-eq (get root (map-get? weeks week)) (some root)))

(define-read-only (bitcoin-block-hash (height uint))
  (get-burn-block-info? header-hash height))
