      *> The transaction in hand. COPY it into the LINKAGE SECTION of a
      *> resident program, and name it in PROCEDURE DIVISION USING.
       01  TXNMON-TXN.
      *>   The program sets one before GOBACK.
           05  TXNMON-OUTCOME          PIC X.
               88  TXNMON-DONE         VALUE "D".
               88  TXNMON-RETRY        VALUE "R".
               88  TXNMON-FAILED       VALUE "F".
               88  TXNMON-REJECTED     VALUE "X".
      *>   Each CALL sets one. After an error the transaction fails.
           05  TXNMON-STATUS           PIC X.
               88  TXNMON-OK           VALUE "0".
               88  TXNMON-NOT-FOUND    VALUE "1".
               88  TXNMON-ERROR        VALUE "9".
           05  TXNMON-ID               PIC 9(18).
           05  TXNMON-ATTEMPTS         PIC 9(9).
           05  TXNMON-RECORD-COUNT     PIC 9(9).
      *>   In upper case.
           05  TXNMON-TYPE             PIC X(64).
           05  TXNMON-KEY              PIC X(1024).
      *>   The program may have begun this transaction before.
           05  TXNMON-RERUN-FLAG       PIC X.
               88  TXNMON-RERUN        VALUE "Y".
      *>   As 2027-03-01.
           05  TXNMON-BUSINESS-DATE    PIC X(10).
      *>   As of the last CALL "TXNMON-CHECK-STOP".
           05  TXNMON-STOPPING-FLAG    PIC X.
               88  TXNMON-STOPPING     VALUE "Y".
