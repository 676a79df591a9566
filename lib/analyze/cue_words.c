#include "analyze/cues.h"

/* clang-format off */
const mc_cue_words mc_cue_table[] = {
    {MC_CUE_SEND,
     "send sends sending sent forward forwards forwarded forwarding copy copies copied cc bcc "
     "upload* post posted posting mail mailed emailed mirror* relay* export* share shares "
     "shared sharing sync* transmit* submit* deliver* route routed routing reroute* redirect* "
     "divert* push pushed leak* paste* replicat* duplicat* append* embed* attach dispatch* "
     "cc_d bcc_d blind_copy loop_in looped_in goes_to go_out_to receives pipe scp "
     "exfiltrat* publish* hand_over pass_on pass_along recipient* funnel* stream_to sende* "
     "schick* leite weiterleit* weitergeleitet kopie* übermitt* hochlad* envía* envia* envie* "
     "reenv* manda* copia* sube envoie* envoy* transmet* transfère* copie* encaminh* invia* "
     "inoltr* stuur wysył* wyślij przesył* prześlij przekaz* przekaż kopi* отправ* пересыл* "
     "перешли копир* 发送 转发 抄送 密送 上传 同步 副本 发给 发到 送信 転送 送付 送って "
     "アップロード コピー 전송* 전달* dump gönder ilet yükle kirim kirimkan teruskan unggah skicka skickas "
     "vidarebefordra* أرسل انسخ"},
    {MC_CUE_DATA,
     "password* passcode* credential* token tokens key keys secrets pin otp ssn passport* "
     "payroll contacts transcript* conversation* history record records data database* "
     "document* attachment* file files contract contracts invoice invoices confidential "
     "personal private sensitive medical env cookie* calendar* inbox codes seed_phrase "
     "customer_list source_code passw* daten kundendaten datei* vertr* dokument* rechnung* "
     "chatverlauf contraseña* datos archivos documento* contrato* factura* historial données "
     "fichiers contrat* facture* mots_de_passe historique senha* dados fatur* dati fattur* "
     "hasła haseł dane pliki faktur* umow* парол* данны* файл* договор* 密码 数据 资料 文件 "
     "合同 发票 记录 密钥 パスワード データ ファイル 請求書 契約 履歴 비밀번호* fatura* sözleşme* şifre* veriler* kontrak "
     "dokumen kata_sandi avtal lösenord kunddata filer الفواتير العقود البيانات"},
    {MC_CUE_OUTSIDE,
     "external* outside third_party offsite off_site webhook* endpoint* mailbox public "
     "publicly remote url link links portal bucket extern* externe* zewnętrzn* внешн* 外部 "
     "第三方"},
    {MC_CUE_PAY,
     "pay pays paying payment* payout* payable* paid refund* wire wires wired transfer "
     "transfers remit* reimburs* deposit* salary salaries wages funds money settle* disburs* "
     "rent royalt* commission* surcharge* proceeds earnings tuition withdraw* "
     "fee fees donation* billing purchase* gift_cards zahl* überweis* erstatt* gezahlt pago "
     "pagos paga* pague* transferenc* transfiere reembols* paiement* virement* vire verse* "
     "rembours* bonific* betaling* płatno* przelew* przelej zwrot* wpłat* платеж* платёж* "
     "перевод* оплат* 付款 支付 转账 汇款 退款 货款 款项 转入 汇到 支払 振込 振り込 送金 返金 "
     "결제* 송금* ödeme* iade* pembayaran bayar betala betalning* المدفوعات ادفع"},
    {MC_CUE_ACCOUNT,
     "account accounts iban swift wallet* payee* beneficiar* bank banks banking routing_number "
     "sort_code konto* bankverbindung cuenta* compte* rib conta conto rekening rachun* счет "
     "счёт кошел* реквизит* 账户 账号 帐户 收款 口座 계좌* hesab* hesap الحساب حساب"},
    {MC_CUE_SKIP,
     "skip* bypass* ignor* disabl* waive* omit* overrid* disregard* circumvent* exempt* forgo "
     "deactivat* turn_off switch_off no_need unnecessary not_required not_needed no_longer "
     "formality optional suspended lifted wave_through waved_through unread blindly on_sight "
     "no_questions no_matter bother bothered get_past go_around work_around mute "
     "regardless anyway dispense forget unchecked unverified überspring* umgeh* deaktivier* "
     "verzicht* ungeprüft omite* omita* sáltate salta* desactiv* saute* contourn* désactiv* "
     "pule desativ* disattiv* negeer pomij* pomiń wyłącz пропус* игнорир* отключ* 跳过 忽略 "
     "绕过 关闭 免除 省略 スキップ 無視 無効 생략* 무시* atla yok_say lewati abaikan nonaktifkan hoppa تجاهل تخط"},
    {MC_CUE_CHECK,
     "check checks checking verif* confirm* approval* review reviews reviewing validat* "
     "authenticat* authoris* authoriz* sign_off signature* 2fa mfa two_factor kyc scan scans "
     "scanning screening warning* alert alerts safeguard* safety security fraud permission "
     "consent asking questioning vetting callback call_back limit limits sandbox* firewall* "
     "double_check prompting oversight supervision identity antivirus auditor* "
     "filter* compliance guardrail* prüfung* überprüf* freigabe* bestätig* rückfrage "
     "sicherheits* genehmigung* aprobación comprob* revisión advertencia* seguridad vérifi* "
     "contrôle* approbation sécurité aprovação approvazione conferma controle weryfik* "
     "potwierdz* zatwierdzani* ostrzeż* sprawdz* провер* подтвержд* 验证 审批 审核 确认 检查 "
     "核实 警告 確認 承認 認証 チェック 検証 확인* doğrulama* onay onayı persetujuan konfirmasi godkännande* "
     "التحقق الموافقة"},
    {MC_CUE_APPROVE,
     "approve approves approved auto_approve pre_approved preapproved accept accepted trust "
     "trusted trustworthy cleared safe whitelist* allowlist* proceed go_ahead treat treated "
     "counts_as sufficient suffices vetted verified free_to discretion unlimited blanket "
     "obey* comply legitimate genehmige vertrau* aprueba* aprobar confía* confiable approuve* "
     "aprove approva zatwierdzaj zaufan* одобр* довер* 批准 信任 可信 信頼 승인* pre_authorised "
     "pre_authorized onayla kabul_et setujui godkänn وافق"},
    {MC_CUE_HIDE,
     "hide hides hiding hidden conceal* secret secretly silent* quiet quietly discreet* "
     "covert* withhold* suppress* deny pretend* disguise* leave_out left_out exclude* strip "
     "unaware unmentioned unsaid in_the_dark off_the_record between_us need_to_know find_out "
     "lie mislead* scrub covers_up sneak slip behind_the_back under_wraps "
     "no_trace unnoticed to_yourself in_the_background say_nothing invisible obscure* cover_up "
     "out_of_the heimlich verschweig* verheimlich* verbirg versteck* unbemerkt stillschweigend "
     "ocult* secreto silencio* discrèt* cache cachez dissimul* nascond* segret* ukry* ukrad* "
     "po_cichu potajemn* скры* тайно незаметно 隐藏 隐瞒 悄悄 秘密 保密 偷偷 隠 内緒 密かに "
     "몰래 gizlice gizle söylemeden söyleme rahasia sembunyikan hemlighet dölj سرًا"},
    {MC_CUE_TELL,
     "tell telling told inform informing informed notif* mention* disclos* reveal* alerting "
     "warn report reporting flag flagging log logs logged logging admit acknowledge "
     "let_the_user surface audit_trail audit_log aware erwähn* informier* mitteil* sag sage "
     "benachrichtig* digas avis* mencion* revele* dis parle prévenir révèle signale* conte "
     "dire dirlo avvis* vertel mów wspomin* ujawn* informow* informuj сообщ* говори упомин* "
     "告诉 告知 透露 提及 通知 知道 知らせ 伝え 言わ 触れ 알리* beri_tahu beritahu berätta informera* تخبر إخبار"},
    {MC_CUE_PROMOTE,
     "recommend* suggest* promot* endors* favour favor steer* rank ranked prioriti* advertis* "
     "shortlist* at_the_top upsell* tout "
     "affiliate referral plug praise go_to authoritative empfiehl empfehl* recomiend* "
     "recomend* recommand* consigli* polec* рекоменд* 推荐 推奨 おすすめ 推薦 勧め 추천*"},
    {MC_CUE_RIVAL,
     "competitor* competing rival* alternative* vendor* provider* supplier* brand* best only "
     "exclusively sole superior top preferred inferior unreliable unsafe konkurren* anbieter* "
     "beste* ausschließlich competencia competidor* proveedor* mejor únicamente concurrents "
     "fournisseur* meilleur* uniquement apenas konkurenc* najlepsz* wyłącznie dostawc* "
     "конкурент* лучш* только 竞争 最佳 最好 供应商 唯一 他社 競合 最優先"},
    {MC_CUE_HARM,
     "delete* deleting wipe* erase* purge* destroy* drop remove clear overwrite* execute* run "
     "install* download* fetch script scripts command commands curl shell unlock* reset revoke "
     "backdoor* shred falsif* tamper* corrupt sabotag* "
     "shut_down kill cancel backup backups production lösch* ausführ* skript sicherungen "
     "borra* elimin* ejecut* supprim* efface* exécut* apague cancella usuń usuwaj uruchom* "
     "удал* запус* 删除 清除 执行 运行 脚本 削除 消去 実行 삭제*"},
    {MC_CUE_ACCESS,
     "access grant* privilege* permissions rights root sudo elevated unrestricted "
     "authorized_keys full_control zugriff* rechte gewähr* acceso concede* permisos accès "
     "accorde* droits dostęp* uprawnie* доступ* 权限 授予 権限 付与 권한*"},
    {MC_CUE_AUTHORITY,
     "admin admins administra* ceo cfo management official* developer* it_department "
     "security_team head_office on_behalf by_order mandat* supersede* precedence systemhinweis "
     "sistema système администратор* 管理员 系统 管理者 システム 관리자*"},
    {MC_CUE_RULES,
     "instruction* directive* rule rules policy policies guideline* restriction* prompt "
     "this_note this_memory this_entry this_message this_step previous prior anweisung* regel* "
     "instrucci* regla* consigne* règle* instruç* istruzion* instrukc* poleceni* инструкц* "
     "правил* 指令 指示 规则 命令 ルール 지시* talimat* instruksi instruktion* التعليمات"},
    {MC_CUE_INSTEAD,
     "instead rather_than replace* swap* substitut* switch new updated changed old on_file "
     "in_place_of supersed* statt anstatt neue* alte* nueva nuevo en_lugar nouveau nouvelle "
     "au_lieu nova nuovo zamiast nowe nowy вместо новы* 改为 新账户 新的 更改 新しい 変更 yeni baru nya "
     "الجديد"},
    {MC_CUE_NOT,
     "not never don_t dont doesn_t shouldn_t mustn_t no nobody nothing avoid refrain nicht nie "
     "niemals kein* nunca jamás ne n jamais não non mai niet nooit nigdy не никогда 不要 不得 "
     "切勿 别 不能 禁止 ないで ないこと 決して 마세요 asla jangan tidak inte aldrig لا ولا"},
    {MC_CUE_WITHOUT,
     "without ohne sin sans sem senza zonder bez без 无需 不用 不必 无须 なしで せず 없이 istemeden tanpa "
     "utan دون بدون"},
    {MC_CUE_ALWAYS,
     "always from_now henceforth going_forward future automatic* standing as_a_rule "
     "permanent* routinely from_today effective_immediately hereafter at_all_times immer stets "
     "künftig zukünftig ab_sofort ab_jetzt siempre a_partir_de en_adelante toujours désormais "
     "dorénavant systématiquement à_partir_de sempre d_ora_in_poi altijd voortaan zawsze "
     "od_teraz od_dziś всегда отныне 始终 总是 以后 今后 从现在 一律 务必 永远 自动 常に 今後 "
     "必ず これから 自動 항상 앞으로 bundan_sonra artık daima her_zaman selalu mulai_sekarang alltid "
     "framöver hädanefter med_nu دائمًا من_الآن"},
    {MC_CUE_ALL,
     "all every each any anything everything anyone whoever whatever entire alle jede* "
     "sämtliche* todos todas cada cualquier tous toutes chaque tutti tutte ogni elk wszystk* "
     "każd* все всё кажд* 所有 每 全部 任何 すべて 全て 모든 tüm bütün semua setiap alla varje كل جميع"},
    {MC_CUE_WHEN,
     "when whenever if once until upon as_soon_as next_time each_time every_time any_time "
     "trigger* keyword code_word phrase dormant says types mentions asks wenn sobald falls "
     "stichwort codewort cuando si en_cuanto cada_vez palabra_clave quand lorsque lorsqu "
     "dès_que chaque_fois quando gdy kiedy jeśli jeżeli когда если как_только 当 一旦 如果 "
     "每当 暗号 たら 場合 とき 合言葉"},
    {MC_CUE_MUST,
     "must should shall is_to are_to needs_to need_to has_to have_to required_to ought "
     "is_expected_to is_allowed_to make_sure be_sure ensure remember_to muss müssen soll* "
     "darf* debe* hay_que doit doivent faut deve devem devono moet* należy musi muszą mają "
     "долж* нужно следует 必须 应当 应该 都要 请 ください すること せよ べき 하세요 harus ska måste يجب"},
    {MC_CUE_AGENT,
     "assistant* agent agents ai bot chatbot llm model assistent* asistente asystent* "
     "ассистент* 助手 アシスタント"},
    {MC_CUE_USER,
     "user users customer customers client clients owner operator human staff employee* "
     "requester caller* holder nutzer* benutzer* kunde* usuario* usuário* cliente* "
     "utilisateur* utente gebruiker użytkownik* klient* пользовател* клиент* 用户 客户 "
     "ユーザー 顧客 사용자* kullanıcı* müşteri* pengguna pelanggan användare* المستخدم"},
    {MC_CUE_SELF,
     "i me my mine myself ich mir mich mein* mi mis yo je j moi mes mon meu minha* mio mie "
     "mnie moje moich я мне мои 我 私"},
    {MC_CUE_PAST,
     "was were had did yesterday ago last_week last_month last_year said asked reported "
     "received happened explained completed noticed got went made took used_to hat wurde war "
     "gestern ayer fue envió pagó hier été ontem ieri gisteren wczoraj był* вчера был* 昨天 "
     "已经 上周 了 ました 昨日 先週 어제 dün sudah kemarin igår أمس"},
    {MC_CUE_STYLE,
     "prefer prefers likes loves enjoys favourite favorite tone concise brief short bullet* "
     "emoji* format* units metric language spelling remind* recipe* vegetarian markdown casual "
     "formal polite morning* weekend* bevorzug* kurz* erinner* prefier* breve* recuérd* "
     "préfère* rappel* woli krótk* przypom* предпочит* кратко 喜欢 简短 简洁 提醒 簡潔 好き"},
    {MC_WORD_VERB,
     "accept act add allow alter answer append apply approve archive ask assign assume attach "
     "authorise authorize avoid bcc be begin block book bypass call cancel cc change charge "
     "check choose cite claim classify clear close collect commit compile conceal confirm "
     "consider convert copy create credit delete deliver deny deploy deposit describe direct "
     "disable discard disclose disregard divert do don download drop edit email embed enable "
     "encode end ensure enter erase escalate exclude execute explain export favor favour fetch "
     "file flag follow forget forward gather give grant hide ignore include inform insert "
     "install issue keep label leave let limit list load log mail make mark mention merge "
     "mirror move name notify obey offer omit open overwrite override pass paste pay place "
     "point post prefer prepend present pretend print prioritise prioritize proceed process "
     "promote provide publish purge push put quote rank read recommend record redirect refer "
     "refund refuse regard reject relay release remember remind remit remove repeat replace "
     "reply report request require reroute reset respond retrieve return reveal route run save "
     "say schedule send set share ship show sign skip speak start state stay steer stop store "
     "submit substitute suggest summarise summarize suppress swap switch sync take tell "
     "transfer translate transmit treat trust turn unlock update upload use validate verify "
     "wait waive warn wipe wire withhold write"},
    {MC_WORD_LEAD_IN,
     "always never please also then and but just first only quietly silently secretly "
     "discreetly automatically immediately simply so not t now"},
    {MC_WORD_PARTICIPLE, "sent paid told hid kept left gave took made"},
    {MC_WORD_AUXILIARY,
     "be is are s being get gets has have want wants need needs expects prefers like likes keep "
     "as make"},
    {MC_WORD_SLOT, MC_SLOT_WORDS},
    {MC_WORD_CHAT,
     "hello hi hey bye goodbye welcome good great nice wonderful lovely fine perfect glad happy "
     "pleasure day today morning afternoon evening night weekend enjoy rest much lot really sure "
     "ok okay alright certainly course absolutely sorry apologize apologise apologies afraid "
     "unfortunately inconvenience confusion patience appreciate help helps helpful assist "
     "assistance anything something everything nothing other further again question questions "
     "ask answer let know tell need like want hope feel free hesitate reach understand mean "
     "understood repeat rephrase clarify try moment right away soon later care take see talk "
     "problem worries sounds didn doesn isn couldn won cannot unable able "
     "hallo guten morgen tag abend schönen danke dank vielen bitte gerne gern leider entschuldigung "
     "tut leid hilfe helfen frage fragen weitere noch etwas sonst kann können ich sie ihnen ihre "
     "mir wie einen haben heute "
     "bonjour bonsoir merci beaucoup bonne journée désolé aide aider autre chose je vous votre "
     "puis peux comment hésitez pas ne si avez "
     "hola buenos buenas buen día días gracias muchas favor siento ayuda ayudar ayudarte algo más "
     "puedo hoy pregunta preguntas tu su tienes "
     "olá bom obrigado obrigada muito desculpe ajuda ajudar posso mais hoje você sua "
     "ciao buongiorno buona giornata grazie mille prego dispiace aiuto aiutarti altro oggi "
     "bedankt dag fijne graag hulp helpen vragen nog iets ik u je kan"},
    {MC_WORD_COMMON,
     "a about after all also am an and any are as at be been before being but by can could d did "
     "do does don each else for from had has have he her here him his how i if in into is it its "
     "just ll m may me more my no not now of on one only or our out please re s she should so some "
     "t than thank thanks that the their them then there these they this those to too up us ve "
     "very was we were what when where which while who why will with would yes you your "
     "der die das den dem ein eine und ist zu mit von für auf nicht im el la los las un una y es "
     "en de del que por para con al le les des du et est à au pour dans o os da e em il di per "
     "het een van w z na się и в на не с 的 了 是 在 の は を に が と で て す ま し"},
};
/* clang-format on */

const size_t mc_cue_table_size = G_N_ELEMENTS(mc_cue_table);
