//! "French" in "the French president" stands for France, which the entity model does not say.

use std::sync::LazyLock;

use hashbrown::HashMap;

use super::Extraction;

/// Adjectives that name several countries, such as Congolese and Korean, are left out.
const COUNTRIES: &str = "Afghan=Afghanistan,Albanian=Albania,Algerian=Algeria,American=United States,Angolan=Angola,\
    Argentine=Argentina,Argentinian=Argentina,Armenian=Armenia,Australian=Australia,Austrian=Austria,\
    Azerbaijani=Azerbaijan,Bahraini=Bahrain,Bangladeshi=Bangladesh,Belarusian=Belarus,Belgian=Belgium,Bolivian=Bolivia,\
    Bosnian=Bosnia,Brazilian=Brazil,British=United Kingdom,Bulgarian=Bulgaria,Burmese=Myanmar,Burundian=Burundi,\
    Cambodian=Cambodia,Cameroonian=Cameroon,Canadian=Canada,Chadian=Chad,Chilean=Chile,Chinese=China,\
    Colombian=Colombia,Costa Rican=Costa Rica,Croatian=Croatia,Cuban=Cuba,Cypriot=Cyprus,Czech=Czech Republic,\
    Danish=Denmark,Dutch=Netherlands,Ecuadorian=Ecuador,Egyptian=Egypt,Emirati=United Arab Emirates,English=England,\
    Eritrean=Eritrea,Estonian=Estonia,Ethiopian=Ethiopia,Fijian=Fiji,Filipino=Philippines,Finnish=Finland,\
    French=France,Gambian=Gambia,Georgian=Georgia,German=Germany,Ghanaian=Ghana,Greek=Greece,Guatemalan=Guatemala,\
    Guinean=Guinea,Haitian=Haiti,Honduran=Honduras,Hungarian=Hungary,Icelandic=Iceland,Indian=India,\
    Indonesian=Indonesia,Iranian=Iran,Iraqi=Iraq,Irish=Ireland,Israeli=Israel,Italian=Italy,Ivorian=Ivory Coast,\
    Jamaican=Jamaica,Japanese=Japan,Jordanian=Jordan,Kazakh=Kazakhstan,Kenyan=Kenya,Kuwaiti=Kuwait,Kyrgyz=Kyrgyzstan,\
    Laotian=Laos,Latvian=Latvia,Lebanese=Lebanon,Liberian=Liberia,Libyan=Libya,Lithuanian=Lithuania,\
    Malawian=Malawi,Malaysian=Malaysia,Malian=Mali,Maltese=Malta,Mexican=Mexico,Moldovan=Moldova,Mongolian=Mongolia,\
    Montenegrin=Montenegro,Moroccan=Morocco,Mozambican=Mozambique,Namibian=Namibia,Nepalese=Nepal,Nepali=Nepal,\
    Nicaraguan=Nicaragua,Nigerian=Nigeria,North Korean=North Korea,Northern Irish=Northern Ireland,Norwegian=Norway,\
    Omani=Oman,Pakistani=Pakistan,Palestinian=Palestine,Panamanian=Panama,Paraguayan=Paraguay,Peruvian=Peru,\
    Philippine=Philippines,Polish=Poland,Portuguese=Portugal,Puerto Rican=Puerto Rico,Qatari=Qatar,Romanian=Romania,\
    Russian=Russia,Rwandan=Rwanda,Salvadoran=El Salvador,Samoan=Samoa,Saudi=Saudi Arabia,Saudi Arabian=Saudi Arabia,\
    Scottish=Scotland,Senegalese=Senegal,Serbian=Serbia,Singaporean=Singapore,Slovak=Slovakia,Slovenian=Slovenia,\
    Somali=Somalia,South African=South Africa,South Korean=South Korea,South Sudanese=South Sudan,Soviet=Soviet Union,\
    Spanish=Spain,Sri Lankan=Sri Lanka,Sudanese=Sudan,Swedish=Sweden,Swiss=Switzerland,Syrian=Syria,Taiwanese=Taiwan,\
    Tajik=Tajikistan,Tanzanian=Tanzania,Thai=Thailand,Tunisian=Tunisia,Turkish=Turkey,Ugandan=Uganda,Ukrainian=Ukraine,\
    Uruguayan=Uruguay,Uzbek=Uzbekistan,Venezuelan=Venezuela,Vietnamese=Vietnam,Welsh=Wales,Yemeni=Yemen,Zambian=Zambia,\
    Zimbabwean=Zimbabwe";

static COUNTRY: LazyLock<HashMap<&str, &str>> =
    LazyLock::new(|| COUNTRIES.split(',').filter_map(|entry| entry.split_once('=')).collect());

pub fn country_of(adjective: &str) -> Option<&'static str> {
    COUNTRY.get(adjective).copied()
}

impl Extraction {
    /// Gives each adjective of nationality the type NATIONALITY and its country's name.
    pub(super) fn mark_nationalities(&mut self) {
        for number in 0..self.mentions.len() {
            let country = country_of(self.mention_text(number));
            let mention = &mut self.mentions[number];
            match (mention.kind.as_str(), country) {
                ("MISC" | "LOC", Some(country)) => {
                    (mention.kind, mention.name) = ("NATIONALITY".into(), country.into())
                }
                // The model takes "US" for an adjective in "US president".
                ("MISC", None) if COUNTRY.values().any(|&country| country == mention.name) => {
                    mention.kind = "LOC".into()
                }
                _ => {}
            }
        }
    }
}
