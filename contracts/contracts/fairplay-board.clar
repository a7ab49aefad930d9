;; fairplay-board, second edition. For each UTC day it holds a game's terms, fixed before the day
;; begins, and one Merkle root of its runs, written once. A day is the number YYYYMMDD.
;; Nobody, the owner included, can change a sealed day, or a day's terms after their cut-off.
;; Every check comes before the first write, so a read-only call can dry-run a seal.

(define-constant ERR_NOT_ALLOWED (err u100))
(define-constant ERR_ALREADY_SEALED (err u101))
(define-constant ERR_NO_ENTRIES (err u102))
(define-constant ERR_NO_SUCH_DATE (err u103))
(define-constant ERR_DAY_NOT_OVER (err u104))
(define-constant ERR_RUN_NOT_INCLUDED (err u105))
(define-constant ERR_MALFORMED (err u106))
(define-constant ERR_KEY_REGISTERED (err u107))
(define-constant ERR_TOO_LATE (err u108))

(define-constant EMPTY_ROOT (sha256 0x))
(define-constant DAY_SECONDS u86400)
;; Block time lags the clock: a day may have begun that the chain has not reached.
(define-constant CLOCK_LAG u7200)
;; A day's cut-off is this long before its midnight: two hours for a Bitcoin block whose stamp runs
;; fast, and two for the lag of block time.
(define-constant NOTICE u14400)
(define-constant DEPLOYED_TIME stacks-block-time)

(define-data-var owner principal tx-sender)
(define-data-var proposed-owner (optional principal) none)
(define-data-var sealer principal tx-sender)
(define-data-var receipt-key-count uint u0)
(define-data-var announcement-count uint u0)
(define-data-var timeline-length uint u0)
(define-data-var site (string-ascii 256) "")

(define-map seals uint {
  root: (buff 32), entries: uint, top-score: uint, sealed-at: uint, sealed-time: uint,
  details: (optional { anchor-height: uint, anchor-hash: (buff 32), manifest: (buff 32) }),
})
(define-map best-runs uint (buff 32768))
(define-map receipt-keys uint { key: (buff 32), added-at: uint, retired-at: (optional uint) })
(define-map receipt-key-indexes (buff 32) uint)
(define-map announcements uint { first-day: uint, terms: (string-utf8 1024), announced-time: uint })
;; The announcements that cover some day, at the positions below `timeline-length`.
;; Their first days rise, so a day's terms are found by a binary search.
(define-map timeline uint { first-day: uint, index: uint })

;; Dates

;; Days from 0000-03-01 to the first of a month. Month 13 is next January.
;; Years count from March here, which puts the leap day last.
(define-private (days-before (year uint) (month uint))
  (let ((months (- (+ (* year u12) month) u3))
        (y (/ months u12)))
    (+ (* y u365)
       (- (+ (/ y u4) (/ y u400)) (/ y u100))
       (/ (+ (* (mod months u12) u153) u2) u5))))

;; The Unix time of a day's midnight, or none if it is no date from 1970 to 9999.
(define-private (day-start (day uint))
  (let ((year (/ day u10000))
        (month (mod (/ day u100) u100))
        (date (mod day u100)))
    (asserts! (and (>= year u1970) (<= year u9999) (>= month u1) (<= month u12) (>= date u1)) none)
    (let ((days (+ (days-before year month) (- date u1))))
      (asserts! (< days (days-before year (+ month u1))) none)
      (some (* (- days (days-before u1970 u1)) DAY_SECONDS)))))

;; Inclusion proofs (RFC 6962)

(define-private (is-32-bytes (bytes (buff 32)))
  (is-eq (len bytes) u32))

(define-private (parent (left (buff 32)) (right (buff 32)))
  (sha256 (concat 0x01 (concat left right))))

;; One step towards the root. `index` is the node's place in its level, `last` the level's last.
(define-private (climb (sibling (buff 32)) (node { hash: (buff 32), index: uint, last: uint }))
  (let ((hash (get hash node)) (index (get index node)) (last (get last node)))
    ;; A step beyond the root, or a short hash, ends at a value that is no root.
    (asserts! (and (> last u0) (is-32-bytes sibling)) { hash: 0x, index: u0, last: u0 })
    (if (is-eq index last)
      ;; On the right edge a node has one sibling, a left one, for each set bit of its place.
      (let ((rest (bit-and last (- last u1))))
        { hash: (parent sibling hash), index: rest, last: rest })
      { hash: (if (is-eq (mod index u2) u0) (parent hash sibling) (parent sibling hash)),
        index: (/ index u2),
        last: (/ last u2) })))

(define-private (is-included
    (root (buff 32)) (entries uint) (fingerprint (buff 32)) (index uint) (path (list 32 (buff 32))))
  (and (< index entries)
       (is-32-bytes fingerprint)
       (is-eq { hash: root, index: u0, last: u0 }
              (fold climb path
                { hash: (sha256 (concat 0x00 fingerprint)), index: index, last: (- entries u1) }))))

;; Terms

;; The steps add up to more than the days until 9999, and the timeline holds no first day twice.
(define-constant SEARCH_STEPS (list
  u2097152 u1048576 u524288 u262144 u131072 u65536 u32768 u16384 u8192 u4096 u2048
  u1024 u512 u256 u128 u64 u32 u16 u8 u4 u2 u1))

(define-private (try-step (step uint) (search { day: uint, length: uint, begun: uint }))
  (let ((further (+ (get begun search) step)))
    (asserts! (<= further (get length search)) search)
    (asserts! (<= (get first-day (unwrap-panic (map-get? timeline (- further u1)))) (get day search))
      search)
    (merge search { begun: further })))

;; How many entries of the timeline have a first day that is not after `day`.
(define-private (begun-by (day uint))
  (get begun (fold try-step SEARCH_STEPS { day: day, length: (var-get timeline-length), begun: u0 })))

;; Makes `terms` those of `first-day` and of every later day.
(define-public (announce (first-day uint) (terms (string-utf8 1024)))
  (begin
    (asserts! (is-eq contract-caller (var-get owner)) ERR_NOT_ALLOWED)
    (asserts! (>= (unwrap! (day-start first-day) ERR_NO_SUCH_DATE) (+ stacks-block-time NOTICE))
      ERR_TOO_LATE)
    ;; Every entry that begins before `first-day` stays, so no earlier day is touched.
    (let ((index (var-get announcement-count))
          (position (begun-by (- first-day u1))))
      (map-insert announcements index
        { first-day: first-day, terms: terms, announced-time: stacks-block-time })
      (var-set announcement-count (+ index u1))
      (map-set timeline position { first-day: first-day, index: index })
      (var-set timeline-length (+ position u1))
      (print { event: "announce", index: index, first-day: first-day, terms: terms })
      (ok true))))

;; The newest announcement whose first day is not after `day`. It can no longer change once `as-of`
;; is past the day's cut-off.
(define-read-only (get-terms (day uint))
  (let ((begun (begun-by day)))
    { as-of: stacks-block-time,
      announcement: (if (is-eq begun u0)
        none
        (map-get? announcements (get index (unwrap-panic (map-get? timeline (- begun u1)))))) }))

;; The earliest day that has terms.
(define-read-only (get-first-day)
  (get first-day (map-get? timeline u0)))

(define-read-only (get-announcement-count)
  (var-get announcement-count))

(define-read-only (get-announcement (index uint))
  (map-get? announcements index))

;; Sealing

(define-private (check-sealable (day uint))
  (begin
    (asserts! (is-eq contract-caller (var-get sealer)) ERR_NOT_ALLOWED)
    (asserts! (is-none (map-get? seals day)) ERR_ALREADY_SEALED)
    (asserts! (>= stacks-block-time (+ (unwrap! (day-start day) ERR_NO_SUCH_DATE) DAY_SECONDS))
      ERR_DAY_NOT_OVER)
    (ok true)))

(define-private (write-seal (day uint) (root (buff 32)) (entries uint) (top-score uint)
    (details (optional { anchor-height: uint, anchor-hash: (buff 32), manifest: (buff 32) })))
  (begin
    (asserts! (is-32-bytes root) ERR_MALFORMED)
    (asserts! (is-eq (is-eq entries u0) (is-eq root EMPTY_ROOT)) ERR_MALFORMED)
    (asserts! (or (> entries u0) (is-eq top-score u0)) ERR_MALFORMED)
    (map-insert seals day {
      root: root, entries: entries, top-score: top-score, details: details,
      sealed-at: stacks-block-height, sealed-time: stacks-block-time,
    })
    (print { event: "seal-week", week: day, root: root, entries: entries, top-score: top-score })
    (ok true)))

(define-public (seal-week (week uint) (root (buff 32)) (entries uint) (top-score uint))
  (begin
    (try! (check-sealable week))
    (asserts! (> entries u0) ERR_NO_ENTRIES)
    (write-seal week root entries top-score none)))

;; `run` is the text whose SHA-256 is the best run's fingerprint.
(define-public (seal-day (day uint) (root (buff 32)) (entries uint) (top-score uint)
    (anchor-height uint) (anchor-hash (buff 32)) (manifest (buff 32))
    (best (optional { run: (buff 32768), index: uint, path: (list 32 (buff 32)) })))
  (begin
    (try! (check-sealable day))
    (asserts! (and (is-32-bytes anchor-hash) (is-32-bytes manifest)) ERR_MALFORMED)
    (asserts!
      (match best
        proof (is-included root entries (sha256 (get run proof)) (get index proof) (get path proof))
        true)
      ERR_RUN_NOT_INCLUDED)
    (try! (write-seal day root entries top-score
      (some { anchor-height: anchor-height, anchor-hash: anchor-hash, manifest: manifest })))
    (match (get run best) run (map-insert best-runs day run) true)
    (ok true)))

;; Reading

(define-read-only (get-day (day uint))
  (map-get? seals day))

(define-read-only (get-week (week uint))
  (let ((seal (try! (map-get? seals week))))
    (some { root: (get root seal), entries: (get entries seal),
            top-score: (get top-score seal), sealed-at: (get sealed-at seal) })))

(define-read-only (check-week (week uint) (root (buff 32)))
  (is-eq (get root (map-get? seals week)) (some root)))

(define-read-only (get-best-run (day uint))
  (map-get? best-runs day))

(define-read-only (verify-run (day uint) (fingerprint (buff 32)) (index uint) (path (list 32 (buff 32))))
  (let ((seal (unwrap! (map-get? seals day) false)))
    (is-included (get root seal) (get entries seal) fingerprint index path)))

(define-read-only (bitcoin-block-hash (height uint))
  (get-burn-block-info? header-hash height))

;; The board itself

(define-read-only (get-edition)
  u2)

(define-read-only (get-deployed-time)
  DEPLOYED_TIME)

;; Where the game's data is, or "". Nothing there is to be trusted.
(define-read-only (get-site)
  (var-get site))

(define-public (set-site (url (string-ascii 256)))
  (begin
    (asserts! (is-eq contract-caller (var-get owner)) ERR_NOT_ALLOWED)
    (var-set site url)
    (print { event: "set-site", site: url })
    (ok true)))

;; Roles

(define-read-only (get-owner)
  (var-get owner))

(define-read-only (get-sealer)
  (var-get sealer))

(define-read-only (get-proposed-owner)
  (var-get proposed-owner))

;; A proposal ends with the ownership of whoever made it.
(define-private (hand-over (new-owner principal))
  (begin
    (var-set owner new-owner)
    (var-set proposed-owner none)
    (print { event: "set-owner", owner: new-owner })
    (ok true)))

(define-public (set-owner (new-owner principal))
  (begin
    (asserts! (is-eq contract-caller (var-get owner)) ERR_NOT_ALLOWED)
    (hand-over new-owner)))

;; With `accept-owner`, a handover that a mistyped address cannot spoil. `none` withdraws it.
(define-public (propose-owner (new-owner (optional principal)))
  (begin
    (asserts! (is-eq contract-caller (var-get owner)) ERR_NOT_ALLOWED)
    (var-set proposed-owner new-owner)
    (print { event: "propose-owner", owner: new-owner })
    (ok true)))

(define-public (accept-owner)
  (begin
    (asserts! (is-eq (some contract-caller) (var-get proposed-owner)) ERR_NOT_ALLOWED)
    (hand-over contract-caller)))

(define-public (set-sealer (new-sealer principal))
  (begin
    (asserts! (is-eq contract-caller (var-get owner)) ERR_NOT_ALLOWED)
    (var-set sealer new-sealer)
    (print { event: "set-sealer", sealer: new-sealer })
    (ok true)))

;; Receipt keys. The list only grows, so no receipt can be disowned.

;; Registers an Ed25519 public key and retires the one before it.
(define-public (add-receipt-key (key (buff 32)))
  (let ((index (var-get receipt-key-count)))
    (asserts! (is-eq contract-caller (var-get owner)) ERR_NOT_ALLOWED)
    (asserts! (is-32-bytes key) ERR_MALFORMED)
    (asserts! (is-none (map-get? receipt-key-indexes key)) ERR_KEY_REGISTERED)
    (and (> index u0)
         (map-set receipt-keys (- index u1)
           (merge (unwrap-panic (map-get? receipt-keys (- index u1)))
                  { retired-at: (some stacks-block-time) })))
    (map-insert receipt-keys index { key: key, added-at: stacks-block-time, retired-at: none })
    (map-insert receipt-key-indexes key index)
    (var-set receipt-key-count (+ index u1))
    (print { event: "add-receipt-key", key: key, index: index })
    (ok true)))

(define-read-only (get-receipt-key-count)
  (var-get receipt-key-count))

(define-read-only (get-receipt-key (index uint))
  (map-get? receipt-keys index))

(define-read-only (receipt-key-covers (key (buff 32)) (day uint))
  (let ((index (unwrap! (map-get? receipt-key-indexes key) false))
        (entry (unwrap! (map-get? receipt-keys index) false))
        (start (unwrap! (day-start day) false)))
    (and (or (is-eq index u0) (< (get added-at entry) (+ start DAY_SECONDS)))
         (match (get retired-at entry) retired-at (<= start (+ retired-at CLOCK_LAG)) true))))
